// The report's data, and the card that shows one sample.
//
// A position indexes the arrays of `report.samples`. Users' text enters the page only
// as text nodes, and is never passed to Bokeh.

const report = JSON.parse(document.querySelector("#report-data").textContent);
const { samples, classes, groups, previews } = report;

const NO_CLASS = -1;
const MAX_PIXELATED_SIZE = 24; // pixels; smaller images blur if they are interpolated

const allPositions = [...samples.index.keys()];
const finalClasses = samples.given.map((given, position) =>
  given === NO_CLASS ? samples.predicted[position] : given,
);
const groupMembers = Object.fromEntries(
  Object.entries(groups).map(([key, group]) => [key, new Set(group.positions)]),
);

const getElement = (selector) => document.querySelector(selector);
const formatCount = (count) => count.toLocaleString("en");
const formatQuantity = (count, singular, plural = `${singular}s`) =>
  `${formatCount(count)} ${count === 1 ? singular : plural}`;
const formatPercent = (fraction, nDecimals = 0) =>
  fraction === null ? "–" : `${(100 * fraction).toFixed(nDecimals)}%`;

/** Return a new element. Strings among `children` become text nodes. */
function createElement(tagName, properties, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

/** Return the name of a class, with its color as the property `--class-color`. */
function createClassName(classIndex, className = "class-name") {
  const name = createElement("bdi", {}, classes.name[classIndex]);
  const element = createElement("span", { className }, name);
  element.style.setProperty("--class-color", report.colors[classIndex]);
  return element;
}

/** Return a canvas with tile `tileIndex` of `strip`, an image of square tiles. */
function createThumbnail(strip, tileIndex) {
  const { size } = previews;
  const className = size <= MAX_PIXELATED_SIZE ? "pixelated" : "";
  const canvas = createElement("canvas", { width: size, height: size, className });
  const image = createElement("img", { src: strip });
  image.onload = () => canvas.getContext("2d").drawImage(image, 0, -tileIndex * size);
  return canvas;
}

/** Return a list of the column names and the `cells` of one row. */
function createRow(cells) {
  const items = cells.flatMap((cell, column) => [
    createElement("dt", { dir: "auto" }, previews.columns[column]),
    createElement("dd", {}, createElement("bdi", {}, cell)),
  ]);
  return createElement("dl", {}, ...items);
}

/** Return the block of previews that holds a sample, if any, and its index there. */
function locatePreview(position) {
  const { blocks, blockSize } = previews;
  return [blocks[Math.floor(position / blockSize)], position % blockSize];
}

/** Return the thumbnail, text or row of a sample; "" if the data have no previews. */
function createPreview(position) {
  if (!previews) return "";
  const [block, offset] = locatePreview(position);
  if (!block) {
    return createElement("p", { className: "muted" }, "Preview left out of this file");
  }
  if (previews.kind === "thumbnail") return createThumbnail(block, offset);
  if (previews.kind === "row") return createRow(block[offset]);
  return createElement("blockquote", { dir: "auto" }, block[offset]);
}

/** Return the lines that give a sample's label, prediction and confidence. */
function createLabelLines(position) {
  const createLine = (caption, ...children) =>
    createElement(
      "p",
      {},
      createElement("span", { className: "muted" }, caption),
      ...children,
    );
  const given = samples.given[position];
  const predicted = samples.predicted[position];
  const suggested = samples.suggested[position];
  const confidence = samples.confidence[position];
  const lines = [];
  if (given !== NO_CLASS) lines.push(createLine("Labeled ", createClassName(given)));
  if (suggested !== NO_CLASS) {
    lines.push(createLine("Suggested ", createClassName(suggested)));
  }
  if (predicted !== NO_CLASS && predicted !== suggested) {
    lines.push(createLine("Predicted ", createClassName(predicted)));
  }
  if (confidence !== null) {
    lines.push(createLine("Confidence ", formatPercent(confidence, 1)));
  }
  return lines;
}

const GROUP_TAGS = {
  selected: "label next",
  audit: "audit",
  labelErrors: "likely label error",
  unknown: "no known class",
};

/** Return the description of a sample, without the tag of `impliedGroup`. */
function createSample(position, impliedGroup) {
  const tags = Object.entries(GROUP_TAGS)
    .filter(([key]) => key !== impliedGroup && groupMembers[key].has(position))
    .map(([, tag]) => createElement("span", { className: "tag" }, tag));
  const nameParts = samples.name[position]
    .split(/(?<=\/)/) // a path wraps after a slash
    .flatMap((part) => [part, createElement("wbr")]);
  const name = createElement("strong", { dir: "auto" }, ...nameParts);
  const text = createElement(
    "div",
    {},
    createElement("p", {}, name),
    ...createLabelLines(position),
    ...tags,
  );
  const sample = createElement("div", { className: "sample" }, text);
  const preview = createPreview(position);
  if (preview instanceof HTMLCanvasElement) sample.prepend(preview);
  else text.append(preview);
  return sample;
}
