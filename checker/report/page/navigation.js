// The keys and the address, which all the viewers on the page share.

/** Keys go to the viewer that has the focus. Failing that, arrows go to the one most in view. */
function listenForKeys(viewers) {
  const heightInView = ({ element }) => {
    const { top, bottom } = element.getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, 0);
  };
  let held = null;
  addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const byView = [...viewers].sort((a, b) => heightInView(b) - heightInView(a));
    const focused = viewers.find((viewer) => viewer.element.contains(event.target) && heightInView(viewer) > 0);
    const viewer = focused ?? (event.key.startsWith("Arrow") ? byView[0] : undefined);
    const position = viewer?.target(event.key);
    if (position === undefined) return;
    event.preventDefault();
    // The steps that a held key runs through stay out of the browser's history.
    held = event.repeat ? viewer : null;
    if (held) viewer.goTo(position);
    else viewer.choose(position);
  });
  addEventListener("keyup", () => {
    held?.choose(held.position);
    held = null;
  });
}

/** Shows the step that the address names, now and whenever it changes. With none, each viewer is at its end. */
function followAddress(viewers) {
  const follow = (firstTime) => {
    const [, name, step = Infinity] = location.hash.match(/^#([a-z]+-\d+)(?:\/step-(\d+))?$/) ?? [];
    const named = viewers.find((viewer) => viewer.name === name);
    for (const viewer of viewers) {
      if (viewer === named) viewer.goTo(Math.min(step, viewer.timeline.length));
      else if (firstTime || !named) viewer.goTo(viewer.timeline.length);
    }
    named?.reveal();
  };
  follow(true);
  addEventListener("hashchange", () => follow(false));
}
