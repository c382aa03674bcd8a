// The map. Bokeh draws the points and handles the gestures; the class names and the
// details of a sample are elements above it.

const VIEW_MARGIN = 1.12; // size of the initial view, relative to the data
const ZOOM_STEP = 1.6;
const HOVER_RADIUS = 12; // pixels
const TAP_RADIUS = 24; // pixels
const DETAILS_OFFSET = 16; // pixels between a point and its details
const NAME_OFFSET = 6; // pixels between a point and the name above it
const MAX_MAP_NAMES = 100;
const MAX_NAME_COVERAGE = 0.07; // of the view; zooming in shows the other names
const NAME_GRID_SIZE = 24; // cells per axis, in which the density of a class is counted
const MIN_CLUSTER_DENSITY = 0.05; // relative to the densest cell; less is stray points
const MAX_DRAFT_POINTS = 10_000; // drawn during a gesture, and as the gray background
const REDRAW_DELAY = 200; // milliseconds after a gesture, until all points are drawn
const FILTERED_COLOR = "#e3e6eb";

// Outlines on many markers would hide their colors.
const hasFewLabels = report.nLabeled > 0 && report.nLabeled < report.nSamples / 4;

/** Return the value nearest to `start` at which a box of `size` lies in [0, `limit`]. */
function clampStart(start, size, limit) {
  return Math.max(Math.min(start, limit - size), 0);
}

/** Return the width of a marker in pixels, which shrinks as their number grows. */
function computeMarkerSize(nPoints, area) {
  return Math.min(Math.max(Math.sqrt((0.12 * area) / nPoints), 2), 9);
}

/** Return the position at the top edge of the densest cluster of `positions`. */
function findNameAnchor(positions) {
  const getIndex = (value) => Math.floor((NAME_GRID_SIZE * value) / report.mapExtent);
  const getCell = (p) =>
    2 * NAME_GRID_SIZE * getIndex(samples.x[p]) + getIndex(samples.y[p]);
  const cells = Map.groupBy(positions, getCell);
  let [cell, densest] = [...cells].reduce((a, b) =>
    b[1].length > a[1].length ? b : a,
  );
  while (cells.get(cell + 1)?.length > MIN_CLUSTER_DENSITY * densest.length) cell += 1;
  return cells.get(cell).reduce((a, b) => (samples.y[b] > samples.y[a] ? b : a));
}

class SampleMap {
  #element = getElement("#map");
  #xRange = new Bokeh.Range1d({ start: -1, end: 1 });
  #yRange = new Bokeh.Range1d({ start: -1, end: 1 });
  #layers = {};
  #positions = [];
  #names = [];
  #detailPosition = null;
  #isPinned = false;
  #width = 0;
  #height = 0;

  /** Draw the samples at `positions`, and resolve once they are visible. */
  async show(positions) {
    const plot = this.#createPlot();
    this.#resize();
    this.filter(positions);
    new ResizeObserver(() => this.#resize()).observe(this.#element);
    this.#connectEvents(plot);
    const view = await Bokeh.Plotting.show(plot, getElement("#plot"));
    await view.ready;
  }

  /** Color the samples at `positions`, and show the others in light gray. */
  filter(positions) {
    this.#positions = positions;
    const isLabeled = (position) => samples.given[position] !== NO_CLASS;
    const isShown = new Uint8Array(allPositions.length);
    for (const position of positions) isShown[position] = 1;
    const members = { filtered: [], plain: [], outlined: [] };
    // The first positions are the samples that matter most, so they are drawn last.
    for (const position of allPositions.toReversed()) {
      if (!isShown[position]) members.filtered.push(position);
      else if (hasFewLabels && isLabeled(position)) members.outlined.push(position);
      else members.plain.push(position);
    }
    members.filtered = members.filtered.slice(-MAX_DRAFT_POINTS);
    members.surplus = members.plain.slice(0, -MAX_DRAFT_POINTS);
    members.plain = members.plain.slice(-MAX_DRAFT_POINTS);
    const size = computeMarkerSize(positions.length, this.#width * this.#height);
    this.#layers.surplus.glyph.size = size;
    this.#layers.plain.glyph.size = size;
    this.#layers.outlined.glyph.size = size + 3;
    for (const [name, layer] of Object.entries(this.#layers)) {
      const select = (values) => Float32Array.from(members[name], (p) => values[p]);
      layer.data_source.data = {
        x: select(samples.x),
        y: select(samples.y),
        classIndex: select(finalClasses),
      };
    }
    this.#showDetails(null, false);
    this.#createNames();
  }

  /** Scroll to the map, and pin the details of the sample at `position`. */
  reveal(position) {
    if (!this.#isInView(this.#convertToPixels(position))) this.#resetView();
    this.#showDetails(position, true);
    this.#element.scrollIntoView({ behavior: "smooth", block: "nearest" });
  }

  #createPlot() {
    const wheelZoom = new Bokeh.WheelZoomTool();
    const plot = Bokeh.Plotting.figure({
      x_range: this.#xRange,
      y_range: this.#yRange,
      x_axis_type: null,
      y_axis_type: null,
      tools: [new Bokeh.PanTool(), wheelZoom],
      toolbar_location: null,
      sizing_mode: "stretch_both",
      min_border: 0,
      outline_line_color: null,
      lod_threshold: null, // Bokeh's own draft during a gesture has no colors
      lod_timeout: REDRAW_DELAY,
    });
    plot.toolbar.active_scroll = wheelZoom;
    const transform = new Bokeh.LinearColorMapper({
      palette: [report.colors.at(NO_CLASS), ...report.colors.slice(0, -1)],
      low: NO_CLASS - 0.5,
      high: classes.name.length - 0.5,
    });
    const addLayer = (style) =>
      plot.scatter({
        x: { field: "x" },
        y: { field: "y" },
        source: new Bokeh.ColumnDataSource({ data: { x: [], y: [], classIndex: [] } }),
        fill_color: { field: "classIndex", transform },
        line_color: null,
        ...style,
      });
    this.#layers = {
      filtered: addLayer({ fill_color: FILTERED_COLOR, size: 3 }),
      surplus: addLayer({}), // hidden during a gesture
      plain: addLayer({}),
      outlined: addLayer({ line_color: "black" }),
    };
    return plot;
  }

  #connectEvents(plot) {
    plot.on_event("mousemove", (event) => {
      if (this.#isPinned) return;
      this.#showDetails(this.#findNearest(event, HOVER_RADIUS), false);
    });
    plot.on_event("mouseleave", () => this.#isPinned || this.#showDetails(null, false));
    plot.on_event("tap", (event) => {
      const position = this.#findNearest(event, TAP_RADIUS);
      this.#showDetails(position, position !== null);
    });
    plot.on_event("lodstart", () => (this.#layers.surplus.visible = false));
    plot.on_event("lodend", () => (this.#layers.surplus.visible = true));
    for (const range of [this.#xRange, this.#yRange]) {
      range.change.connect(() => this.#moveOverlays());
    }
    getElement("#zoom-in").onclick = () => this.#zoom(1 / ZOOM_STEP);
    getElement("#zoom-out").onclick = () => this.#zoom(ZOOM_STEP);
    getElement("#reset-view").onclick = () => this.#resetView();
    getElement("#toggle-names").hidden = !classes.name.length;
    getElement("#toggle-names").onclick = ({ target }) => {
      target.ariaPressed = !getElement("#map-names").toggleAttribute("hidden");
      this.#moveOverlays();
    };
    addEventListener("keydown", ({ key }) => {
      if (key === "Escape") this.#showDetails(null, false);
    });
  }

  #resize() {
    const { clientWidth, clientHeight } = this.#element;
    if (clientWidth === this.#width && clientHeight === this.#height) return;
    this.#width = clientWidth;
    this.#height = clientHeight;
    this.#resetView();
  }

  /** Fit all samples, with equal scales. Their coordinates are centered at 0. */
  #resetView() {
    const getMaximum = (values) => values.reduce((a, b) => Math.max(a, b), 1);
    const scale = Math.max(
      getMaximum(samples.x) / this.#width,
      getMaximum(samples.y) / this.#height,
    );
    const setExtent = (range, end) => range.setv({ start: -end, end });
    setExtent(this.#xRange, VIEW_MARGIN * scale * this.#width);
    setExtent(this.#yRange, VIEW_MARGIN * scale * this.#height);
  }

  #zoom(factor) {
    for (const range of [this.#xRange, this.#yRange]) {
      const center = (range.start + range.end) / 2;
      const radius = factor * (range.end - center);
      range.setv({ start: center - radius, end: center + radius });
    }
  }

  #convertToPixels(position) {
    const getFraction = ({ start, end }, value) => (value - start) / (end - start);
    return {
      x: this.#width * getFraction(this.#xRange, samples.x[position]),
      y: this.#height * (1 - getFraction(this.#yRange, samples.y[position])),
    };
  }

  #isInView({ x, y }) {
    return x >= 0 && x <= this.#width && y >= 0 && y <= this.#height;
  }

  /** Return the matching sample nearest to the data point; null beyond `radius` px. */
  #findNearest({ x, y }, radius) {
    const pixelSize = (this.#xRange.end - this.#xRange.start) / this.#width;
    let minDistance = (radius * pixelSize) ** 2;
    let nearest = null;
    for (const position of this.#positions) {
      const distance = (samples.x[position] - x) ** 2 + (samples.y[position] - y) ** 2;
      if (distance < minDistance) {
        minDistance = distance;
        nearest = position;
      }
    }
    return nearest;
  }

  #showDetails(position, isPinned) {
    const details = getElement("#details");
    if (position !== null && position !== this.#detailPosition) {
      details.replaceChildren(createSample(position));
    }
    details.classList.toggle("pinned", isPinned);
    this.#detailPosition = position;
    this.#isPinned = isPinned;
    this.#moveDetails();
  }

  /** Put the details beside their point if they fit there, else above or below it. */
  #moveDetails() {
    const details = getElement("#details");
    const marker = getElement("#marker");
    const point = this.#convertToPixels(this.#detailPosition);
    details.hidden = this.#detailPosition === null || !this.#isInView(point);
    marker.hidden = details.hidden;
    if (details.hidden) return;
    const { offsetWidth: width, offsetHeight: height } = details;
    const getStart = (center, size, limit) =>
      center < limit / 2 ? center + DETAILS_OFFSET : center - DETAILS_OFFSET - size;
    const left = getStart(point.x, width, this.#width);
    const fitsBeside = left === clampStart(left, width, this.#width);
    const top = fitsBeside
      ? point.y - height / 2
      : getStart(point.y, height, this.#height);
    details.style.left = `${clampStart(left, width, this.#width)}px`;
    details.style.top = `${clampStart(top, height, this.#height)}px`;
    marker.style.left = `${point.x}px`;
    marker.style.top = `${point.y}px`;
  }

  /** Create the names of the largest classes among the matching samples. */
  #createNames() {
    const byClass = Map.groupBy(this.#positions, (position) => finalClasses[position]);
    byClass.delete(NO_CLASS);
    this.#names = [...byClass]
      .sort(([, first], [, second]) => second.length - first.length)
      .slice(0, MAX_MAP_NAMES)
      .map(([classIndex, members]) => ({
        element: createClassName(classIndex, ""),
        position: findNameAnchor(members),
      }));
    getElement("#map-names").replaceChildren(...this.#names.map((n) => n.element));
    this.#moveOverlays();
  }

  /** Move the details and the names, and hide the names that do not fit. */
  #moveOverlays() {
    this.#moveDetails();
    const boxes = this.#names.map(({ element, position }) => {
      const { x, y } = this.#convertToPixels(position);
      const { offsetWidth: width, offsetHeight: height } = element;
      const box = new DOMRect(x - width / 2, y - height - NAME_OFFSET, width, height);
      if (this.#isInView({ x, y })) {
        box.x = clampStart(box.x, width, this.#width);
        box.y = clampStart(box.y, height, this.#height);
      }
      return box;
    });
    const visibleBoxes = [];
    let remainingArea = MAX_NAME_COVERAGE * this.#width * this.#height;
    for (const [index, box] of boxes.entries()) {
      const overlaps = ({ left, right, top, bottom }) =>
        left < box.right && box.left < right && top < box.bottom && box.top < bottom;
      const isVisible =
        remainingArea > 0 &&
        this.#isInView(box) &&
        this.#isInView({ x: box.right, y: box.bottom }) &&
        !visibleBoxes.some(overlaps);
      if (isVisible) {
        visibleBoxes.push(box);
        remainingArea -= box.width * box.height;
      }
      const { style } = this.#names[index].element;
      style.visibility = isVisible ? "" : "hidden";
      style.translate = `${box.x}px ${box.y}px`;
    }
  }
}
