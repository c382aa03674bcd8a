// The summary, the filters, the lists of samples and the table of classes.

const N_INITIAL_CARDS = innerWidth < 760 ? 4 : 12;
const N_MORE_CARDS = 48;

const sampleMap = samples.x ? new SampleMap() : null;
const selectedClasses = new Set();

// Each list of samples: its group, the id of its section, and its caption.
const LISTS = [
  ["selected", "selected", "To label next"],
  ["labelErrors", "label-errors", "Likely label errors"],
  ["unknown", "unknown", "No known class"],
];

function showItems(list, texts) {
  list.replaceChildren(...texts.map((text) => createElement("li", {}, text)));
}

function showSummary() {
  document.title = report.title;
  getElement("#title").textContent = report.title;
  getElement("#summary").textContent = [
    formatQuantity(report.nSamples, "sample"),
    classes.name.length && formatQuantity(classes.name.length, "class", "classes"),
    report.nLabeled ? `${formatCount(report.nLabeled)} labeled` : "no labels",
  ]
    .filter(Boolean)
    .join(" · ");
  for (const key of ["notes", "omissions"]) {
    showItems(getElement(`#${key} ul`), report[key]);
    getElement(`#${key}`).hidden = !report[key].length;
  }
  if (report.omissions.length) {
    const link = createElement(
      "a",
      { href: "#omissions" },
      "what this file leaves out",
    );
    getElement("#summary").append(" · ", link);
  }
}

function showAccuracy() {
  const { estimate } = report;
  getElement("#accuracy").hidden = samples.predicted.every((c) => c === NO_CLASS);
  if (!estimate) return;
  const [low, high] = estimate.interval.map((bound) => formatPercent(bound, 1));
  const labelCount = formatQuantity(estimate.nSamples, "held-out label");
  getElement("#accuracy strong").textContent = formatPercent(estimate.accuracy, 1);
  getElement("#accuracy small").textContent =
    `95% interval ${low} to ${high}, from ${labelCount}`;
  showItems(getElement("#estimate-notes"), estimate.notes);
}

function createCard(position, groupKey) {
  const sample = createSample(position, groupKey);
  if (!sampleMap) return createElement("div", { className: "panel" }, sample);
  const onclick = () => sampleMap.reveal(position);
  return createElement("button", { className: "panel", onclick }, sample);
}

/** Fill `section` with the first cards of `positions`, and a button that adds more. */
function showCards(section, positions, groupKey) {
  const container = section.querySelector(".cards");
  const moreButton = createElement("button", { className: "more" });
  let nShown = 0;
  const addCards = (count) => {
    const added = positions.slice(nShown, nShown + count);
    moreButton.before(...added.map((position) => createCard(position, groupKey)));
    nShown += added.length;
    moreButton.textContent = `Show more (${formatCount(positions.length - nShown)} left)`;
    moreButton.hidden = nShown === positions.length;
  };
  moreButton.onclick = () => addCards(N_MORE_CARDS);
  container.replaceChildren(moreButton);
  addCards(N_INITIAL_CARDS);
}

function showLists() {
  for (const [key, id, caption] of LISTS) {
    const { count, positions } = groups[key];
    if (!count) continue;
    getElement(`#${id}`).hidden = false;
    showCards(getElement(`#${id}`), positions, key);
    getElement("#statistics").append(
      createElement(
        "a",
        { className: "panel", href: `#${id}` },
        createElement("span", { className: "muted" }, caption),
        createElement("strong", {}, formatCount(count)),
      ),
    );
  }
}

function showClassTable() {
  const columns = [
    ["Class", [...classes.name.keys()], (index) => createClassName(index)],
    ["Labeled", classes.nLabeled, formatCount],
    ["Predicted", classes.nPredicted, formatCount],
    ["Recall", classes.recall, formatPercent],
    ["Precision", classes.precision, formatPercent],
  ].filter(([, values]) => values);
  const headings = columns.map(([heading]) => createElement("th", {}, heading));
  getElement("#classes thead").append(createElement("tr", {}, ...headings));
  for (const index of classes.name.keys()) {
    const cells = columns.map(([, values, format]) =>
      createElement("td", {}, format(values[index])),
    );
    getElement("#classes tbody").append(createElement("tr", {}, ...cells));
  }
  getElement("#classes").hidden = !classes.name.length;
  getElement("#recall-caption").hidden = !classes.recall;
}

// Each option of the "Show" menu, with its predicate on positions.
const GROUP_FILTERS = {
  "All samples": () => true,
  Labeled: (position) => samples.given[position] !== NO_CLASS,
  Unlabeled: (position) => samples.given[position] === NO_CLASS,
  "Held out of the map's fit": (position) => groupMembers.heldOut.has(position),
  ...Object.fromEntries(
    LISTS.map(([key, , caption]) => [caption, (p) => groupMembers[key].has(p)]),
  ),
};

const hasTexts = previews?.kind === "text";
const normalizeText = (text) => text.normalize("NFKC").toLowerCase();

/** Return what a search looks in: the sample's name, and its text if it has one. */
function getSearchedText(position) {
  if (!hasTexts) return samples.name[position];
  const [block, offset] = locatePreview(position);
  return `${samples.name[position]}\n${block?.[offset] ?? ""}`;
}

/** Return the positions of the samples that pass every filter. */
function findMatches() {
  const query = normalizeText(getElement("#search").value.trim());
  const isInGroup = GROUP_FILTERS[getElement("#group").value];
  const low = getElement("#min-confidence").value / 100;
  const high = getElement("#max-confidence").value / 100;
  const isInRange = (confidence) =>
    confidence === null ? high - low === 1 : low <= confidence && confidence <= high;
  return allPositions.filter(
    (position) =>
      isInGroup(position) &&
      isInRange(samples.confidence[position]) &&
      (!selectedClasses.size || selectedClasses.has(finalClasses[position])) &&
      (!query || normalizeText(getSearchedText(position)).includes(query)),
  );
}

/** Show the number and the cards of the samples at `positions`, in the data's order. */
function showMatches(positions) {
  const [low, high] = ["min", "max"].map(
    (end) => getElement(`#${end}-confidence`).value,
  );
  getElement("#confidence-range").value = `${low}% to ${high}%`;
  const count = formatQuantity(positions.length, "match", "matches");
  const isFiltered = positions.length < allPositions.length;
  getElement("#match-count").textContent = count;
  getElement("#filter-status").hidden = !isFiltered;
  const section = getElement("#matches");
  section.hidden = !positions.length || (!isFiltered && sampleMap !== null);
  if (section.hidden) return;
  showCards(
    section,
    positions.toSorted((a, b) => samples.index[a] - samples.index[b]),
  );
}

let pendingUpdate;

/** Apply the filters in the next frame, once for all changes until then. */
function scheduleUpdate() {
  cancelAnimationFrame(pendingUpdate);
  pendingUpdate = requestAnimationFrame(() => {
    for (const [index, button] of [...getElement("#legend").children].entries()) {
      button.ariaPressed = selectedClasses.has(index);
    }
    const positions = findMatches();
    showMatches(positions);
    sampleMap?.filter(positions);
  });
}

function showFilters() {
  const options = Object.entries(GROUP_FILTERS)
    .filter(([, isMember], index) => {
      return !index || (allPositions.some(isMember) && !allPositions.every(isMember));
    })
    .map(([caption]) => new Option(caption));
  getElement("#group").append(...options);
  if (hasTexts) getElement("#search-caption").append(" or text");
  getElement("#group-filter").hidden = options.length === 1;
  getElement("#confidence-filter").hidden = samples.confidence.every((c) => c === null);
  getElement("#class-filter").hidden = !classes.name.length;
  for (const index of classes.name.keys()) {
    const onclick = () => {
      if (!selectedClasses.delete(index)) selectedClasses.add(index);
      scheduleUpdate();
    };
    const properties = { type: "button", ariaPressed: false, onclick };
    getElement("#legend").append(
      createElement("button", properties, createClassName(index)),
    );
  }
  const form = getElement("#filters");
  form.oninput = scheduleUpdate;
  form.onsubmit = (event) => event.preventDefault();
  form.onreset = () => {
    selectedClasses.clear();
    scheduleUpdate();
  };
  showMatches(allPositions);
}

async function showMap() {
  getElement("#explorer").classList.toggle("without-map", !sampleMap);
  getElement("#map-caption").textContent = [
    report.mapCaption,
    hasFewLabels ? "Labeled samples are outlined." : "",
    "Hover over a point, or tap it. Drag to move; scroll or pinch to zoom.",
  ].join(" ");
  await sampleMap?.show(allPositions);
}

showSummary();
showAccuracy();
showLists();
showClassTable();
showFilters();
await showMap();
document.body.dataset.ready = "";
