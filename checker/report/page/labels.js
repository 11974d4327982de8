/** Lays each message's name along its wire, where the fewest lanes, wires and names are in the way. */
class Labels {
  static cell = 8;
  static letterWidth = 7;

  /** A wire is a quadratic curve. */
  static pointOn({ start, bend, end }, share) {
    return between(between(start, bend, share), between(bend, end, share), share);
  }

  static cellOf({ x, y }) {
    return `${Math.round(x / Labels.cell)} ${Math.round(y / Labels.cell)}`;
  }

  constructor(wires, laneXs, width) {
    this.laneXs = laneXs;
    this.width = width;
    /** By cell of a grid: the wires and the names that cross it. */
    this.crossing = new Map();
    for (const wire of wires) {
      const points = Math.min(Math.ceil(distance(wire.start, wire.end) / 4), 200);
      for (let point = 0; point <= points; ++point) this.claim(Labels.cellOf(Labels.pointOn(wire, point / points)), wire);
    }
  }

  claim(cell, owner) {
    this.crossing.set(cell, (this.crossing.get(cell) ?? new Set()).add(owner));
  }

  /** Returns the attributes of the name's text element. */
  place(name, wire) {
    const half = (name.length * Labels.letterWidth) / 2;
    const room = Math.max(0.5 - (wire.own ? 16 : half + 12) / distance(wire.start, wire.end), 0);
    const spots = [0, -0.5, 0.5, -1, 1].map((shift) => this.spot(wire, 0.5 + shift * room, half));
    const best = spots.reduce((a, b) => (b.clashes < a.clashes ? b : a));
    for (const cell of best.cells) this.claim(cell, best);
    return { y: -5, transform: best.transform };
  }

  /** A name lies on its wire, but stands level beside that of a message to oneself. */
  spot(wire, share, half) {
    const [behind, middle, ahead] = [-0.01, 0, 0.01].map((step) => Labels.pointOn(wire, share + step));
    const angle = wire.own ? 0 : Math.atan((ahead.y - behind.y) / (ahead.x - behind.x));
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    const [aside, below] = wire.own ? [Math.sign(wire.bend.x - wire.start.x) * (half + 3), 9] : [0, 0];
    const [x, y] = [clamp(middle.x + aside, half * cos, this.width - half * cos), middle.y + below];
    const cells = new Set();
    for (let along = -half; along <= half; along += 4) {
      for (const above of [4, 8, 12]) {
        cells.add(Labels.cellOf({ x: x + along * cos + above * sin, y: y + along * sin - above * cos }));
      }
    }
    const others = [...cells].flatMap((cell) => [...(this.crossing.get(cell) ?? [])]).filter((owner) => owner !== wire);
    const lanes = this.laneXs.filter((lane) => Math.abs(lane - x) < half * cos + 10);
    const transform = `translate(${x} ${y}) rotate(${(angle * 180) / Math.PI})`;
    const names = others.filter((owner) => owner.cells); // A name on a name is the hardest to read.
    return { cells, clashes: others.length + 4 * names.length + 2 * lanes.length, transform };
  }
}
