// The keys and the address, which all the viewers on the page share.

/** The viewer that has the keys: of those that are well in view, the one with the focus, or else the one most in view. */
function viewerWithKeys(viewers) {
  const heightInView = (element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, 0);
  };
  const hasFocus = (element) => element.contains(document.activeElement);
  // Tab can stop at the controls while the rest of their run is still below the window.
  const wellInView = ({ run, controls }) => heightInView(run) >= Math.min(run.offsetHeight / 2, innerHeight / 3) ||
    (hasFocus(controls) && run.getBoundingClientRect().top >= 0 && heightInView(controls) > 0);
  const candidates = viewers.filter(wellInView).sort((a, b) => heightInView(b.run) - heightInView(a.run));
  return candidates.find(({ element }) => hasFocus(element)) ?? candidates[0];
}

/** Marks the viewer that has the keys, and steps it. Home and End scroll the page unless it has the focus too. */
function listenForKeys(viewers) {
  const mark = () => {
    const chosen = viewerWithKeys(viewers);
    for (const viewer of viewers) viewer.element.classList.toggle("has-keys", viewer === chosen);
    return chosen;
  };
  for (const change of ["scroll", "focusin", "focusout", "resize"]) addEventListener(change, mark);
  new ResizeObserver(mark).observe(document.body);

  let held = null;
  addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const viewer = mark();
    const focused = viewer?.element.contains(event.target);
    // A slider that has the focus would take the key and step its own run.
    if (event.target.type === "range" && !focused && /^(Arrow|Page|Home|End)/.test(event.key)) {
      event.preventDefault();
      event.target.blur();
    }
    const position = focused || event.key.startsWith("Arrow") ? viewer?.target(event.key) : undefined;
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

/** Adds an entry to the history. Call it before scrolling, since Back returns to where the page is at this moment. */
function pushAddress(address) {
  history.pushState("visited", "", address);
}

/** Shows the step that the address names, now and whenever it changes. With none, each viewer is at its end. */
function followAddress(viewers) {
  const notice = html("p", { class: "warning notice", role: "alert" });
  const follow = (firstTime) => {
    const address = location.hash;
    const [, name, step] = address.match(/^#([a-z]+-\d+)(?:\/step-(\d+))?$/) ?? [];
    const named = viewers.find((viewer) => viewer.name === name);
    notice.remove();
    for (const viewer of viewers) {
      if (viewer === named) viewer.goTo(Math.min(step ?? Infinity, viewer.timeline.length));
      else if (firstTime || !named) viewer.goTo(viewer.timeline.length);
    }
    if (named && step > named.position) {
      notice.textContent = `The link names step ${clipped(step, 20)}, but this run has ${count(named.position, "step")}. Its end is shown.`;
      named.now.prepend(notice);
    } else if (!named && address && !document.getElementById(address.slice(1))) {
      const runs = viewers.map((viewer) => viewer.name).join(", ");
      notice.textContent = `The link names ${clipped(address, 60)}, which is not on this page. ${runs ? `It has ${runs}.` : "It has no runs."}`;
      document.querySelector("main").prepend(notice);
    }
    // On Back and Forward, the browser scrolls to where the reader was.
    if (history.state && !firstTime) return;
    history.replaceState("visited", "");
    if (named) named.reveal();
    else if (notice.isConnected) notice.scrollIntoView({ block: "center" });
  };
  follow(true);
  addEventListener("popstate", () => follow(false));
}
