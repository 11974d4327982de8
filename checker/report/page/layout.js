/** Where the steps, wires and names of a sequence diagram lie: a lane for each node, and time running down. */
class Layout {
  /** Names are placed for this many rows at once, when one of them is first drawn. */
  static blockRows = 64;

  constructor(timeline, lanes, laneWidth, rowHeight) {
    Object.assign(this, { timeline, lanes, laneWidth, rowHeight });
    this.width = lanes.length * laneWidth;
    const reach = (flight) => Math.abs(flight.to - flight.from);
    const flights = timeline.flights.filter((flight) => lanes.includes(flight.to))
      .sort((a, b) => Number(b.arrives) - Number(a.arrives) || a.ends - b.ends || reach(b) - reach(a));
    // Each message that arrives has its name. If no copy of a broadcast does, the longest has it.
    const named = new Set();
    this.wires = flights.map((flight) => {
      const broadcast = `${flight.sent} ${flight.from} ${flight.name}`;
      const name = (flight.arrives || !named.has(broadcast)) && clipped(flight.name, 18);
      named.add(broadcast);
      return { ...this.curve(flight), flight, name };
    });
  }

  at(node, position) {
    return { x: (this.lanes.indexOf(node) + 0.5) * this.laneWidth, y: (position + 0.5) * this.rowHeight };
  }

  /** The wires that cross the rows from `first` up to `end`, or come near enough for their names to. */
  wiresIn(first, end) {
    const [top, bottom] = [(first - 2) * this.rowHeight, (end + 2) * this.rowHeight];
    return this.wires.filter((wire) => wire.start.y < bottom && wire.end.y > top);
  }

  /** The attributes of a wire's name. They do not depend on what was drawn before. */
  placeOfName(wire) {
    if (!wire.place) this.placeNames(this.blockOf(wire));
    return wire.place;
  }

  blockOf({ start, end }) {
    return Math.floor((start.y + end.y) / 2 / this.rowHeight / Layout.blockRows);
  }

  placeNames(block) {
    const wires = this.wiresIn(block * Layout.blockRows, (block + 1) * Layout.blockRows);
    const labels = new Labels(wires, this.lanes.map((node) => this.at(node, 0).x), this.width);
    // A name with little room along its wire has few places to choose from, so it chooses first.
    const room = ({ start, end, name }) => distance(start, end) - name.length * Labels.letterWidth;
    const named = wires.filter((wire) => wire.name && this.blockOf(wire) === block).sort((a, b) => room(a) - room(b));
    for (const wire of named) wire.place = labels.place(wire.name, wire);
  }

  /** A message to oneself bows out to where there is room. One that does not arrive stops short of the lane. */
  curve(flight) {
    const start = this.at(flight.from, flight.sent);
    const goal = this.at(flight.to, flight.ends === Infinity ? flight.sent + 0.4 : flight.ends);
    const bend = between(start, goal, 0.5);
    const own = flight.from === flight.to;
    const cramped = this.width - start.x < Math.min(start.x, 26 + flight.name.length * Labels.letterWidth);
    if (own) bend.x += (cramped ? -1 : 1) * Math.min(this.laneWidth, 52);
    else if (this.grazesAStep(flight)) bend.y += this.rowHeight;
    const gap = flight.arrives ? 6 : Math.min(this.laneWidth / 4, 18);
    return { start, bend, end: between(goal, bend, gap / distance(goal, bend)), own };
  }

  /** A straight line through a third node's step would seem to be received there. */
  grazesAStep({ from, to, sent, ends }) {
    const [first, last] = [this.lanes.indexOf(from), this.lanes.indexOf(to)];
    return this.lanes.some((node, lane) => {
      const share = (lane - first) / (last - first);
      const position = sent + share * (ends - sent);
      const nearest = Math.round(position);
      return share > 0 && share < 1 && Math.abs(position - nearest) < 0.2 && this.timeline.step(nearest)?.node === node;
    });
  }
}
