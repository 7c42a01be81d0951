// Draws offset against program order on a canvas, where 10,000 buffers cost
// little, and finds the buffer under the pointer.

const COLOURS = ["#8ab6e0", "#f2bd85", "#93cfa4", "#d5a6d8", "#e8d779",
                 "#86d0cf", "#eea3a3", "#b3b0e8", "#c3d48a", "#cdb59d"];
const MARGIN = {left: 76, right: 10, top: 18, bottom: 38};
const MIN_DRAG_PIXELS = 5;

/** Round numbers from `low` to `high`, whose distance is a power of `base` times a factor. */
function getTicks(low, high, count, base, factors) {
  const least = Math.max((high - low) / count, 1);
  const power = base ** Math.floor(Math.log(least) / Math.log(base));
  const step = power * (factors.find(factor => power * factor >= least) ?? base);
  const first = Math.ceil(low / step);
  return Array.from({length: Math.floor(high / step) - first + 1}, (_, i) => (first + i) * step);
}

class Chart {
  /** The callbacks get the index of a buffer, or null. */
  constructor(canvas, onHover, onSelect) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    this.background = document.createElement("canvas");
    this.marked = [];
    canvas.onpointerdown = event => {
      this.dragStart = event;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = event => {
      if (this.isDrag(event)) this.paint(event);
      else onHover(this.find(event));
    };
    canvas.onpointerup = event => {
      const start = this.isDrag(event) && this.dragStart;
      this.dragStart = null;
      if (start) this.zoom(start, event);
      else onSelect(this.find(event));
    };
    canvas.onpointercancel = () => { this.dragStart = null; };
    canvas.onpointerleave = () => onHover(null);
    new ResizeObserver(() => this.view && this.setView(this.view)).observe(canvas);
  }

  show(arena) {
    this.arena = arena;
    this.marked = [];
    // A problem's times may be too large for a double, but their distances seldom are.
    const times = arena.buffers.flatMap(buffer => [...buffer.lifetime, ...buffer.windows]);
    const first = times.reduce((least, {lower}) => lower < least ? lower : least, times[0]?.lower ?? 0);
    this.origin = arena.op || Math.abs(Number(first)) < 1e9 ? 0n : BigInt(first);
    const shift = time => Number(BigInt(time) - this.origin);
    this.begin = arena.op ? 0 : shift(first);
    this.end = times.reduce((end, {upper}) => Math.max(end, shift(upper)), this.begin + 1);
    this.end = arena.ops.reduce((end, {step}) => Math.max(end, step + 1), this.end);

    this.boxes = arena.buffers.map((buffer, index) => {
      const box = (lower, upper, begin, end, isHole) => ({
        index, isHole, x0: shift(lower), x1: shift(upper),
        y0: Number(buffer.offset) + Number(begin), y1: Number(buffer.offset) + Number(end),
      });
      return [
        ...buffer.lifetime.slice(1).map(({lower}, i) => box(buffer.lifetime[i].upper, lower, 0, buffer.size, true)),
        ...buffer.lifetime.map(({lower, upper}) => box(lower, upper, 0, buffer.size, false)),
        ...buffer.windows.map(({lower, upper, begin, end}) => box(lower, upper, begin, end, false)),
      ];
    });
    // Another buffer may lie in a hole, so holes are drawn first.
    this.drawn = this.boxes.flat().filter(box => box.y1 > box.y0).sort((a, b) => b.isHole - a.isHole);
    this.limit = arena.limit === null ? null : Number(arena.limit) - arena.unplanned_bytes;
    this.showAll();
  }

  /** A limit far above the buffers would flatten them. */
  showAll(withLimit = this.limit <= 2 * Number(this.arena.bytes)) {
    const top = Math.max(Number(this.arena.bytes), withLimit ? this.limit : 0, 1);
    this.setView({x0: this.begin, x1: this.end, y0: 0, y1: top * 1.04});
  }

  mark(indices) {
    this.marked = indices;
    this.paint();
  }

  /** Zooms to a buffer that is out of view or too small to see. */
  reveal(index) {
    const boxes = this.boxes[index];
    if (boxes.length === 0 || boxes[0].y1 === boxes[0].y0) return;
    const hull = boxes.reduce((a, b) => ({
      x0: Math.min(a.x0, b.x0), x1: Math.max(a.x1, b.x1), y0: Math.min(a.y0, b.y0), y1: Math.max(a.y1, b.y1),
    }));
    const [, , width, height] = this.toPixels(hull);
    if (width >= 3 && height >= 3) return;
    const [dx, dy] = [(hull.x1 - hull.x0) * 4, (hull.y1 - hull.y0) * 4];
    this.setView({
      x0: Math.max(hull.x0 - dx, this.begin), x1: Math.min(hull.x1 + dx, this.end),
      y0: Math.max(hull.y0 - dy, 0), y1: hull.y1 + dy,
    });
  }

  getX(time) {
    return MARGIN.left + (time - this.view.x0) / (this.view.x1 - this.view.x0) * this.width;
  }

  getY(offset) {
    return MARGIN.top + (this.view.y1 - offset) / (this.view.y1 - this.view.y0) * this.height;
  }

  /** The part of a box that is in view. Its width or height is negative if none is. */
  toPixels(box) {
    const x = this.getX(Math.max(box.x0, this.view.x0));
    const y = this.getY(Math.min(box.y1, this.view.y1));
    return [x, y, this.getX(Math.min(box.x1, this.view.x1)) - x, this.getY(Math.max(box.y0, this.view.y0)) - y];
  }

  fromPixels({offsetX, offsetY}) {
    const {x0, x1, y0, y1} = this.view;
    return [x0 + (offsetX - MARGIN.left) / this.width * (x1 - x0),
            y1 - (offsetY - MARGIN.top) / this.height * (y1 - y0)];
  }

  find(event) {
    const [x, y] = this.fromPixels(event);
    const contains = box => box.x0 <= x && x < box.x1 && box.y0 <= y && y < box.y1;
    return contains(this.view) ? this.drawn.findLast(contains)?.index ?? null : null;
  }

  isDrag(event) {
    return this.dragStart &&
        Math.hypot(event.offsetX - this.dragStart.offsetX, event.offsetY - this.dragStart.offsetY) > MIN_DRAG_PIXELS;
  }

  /** A drag along one axis leaves the other as it is. */
  zoom(from, to) {
    const [a, b] = [this.fromPixels(from), this.fromPixels(to)];
    const narrow = (axis, pixels, low, high) => {
      const range = [Math.max(Math.min(a[axis], b[axis]), low), Math.min(Math.max(a[axis], b[axis]), high)];
      return Math.abs(pixels) > MIN_DRAG_PIXELS && range[1] - range[0] >= 1 ? range : [low, high];
    };
    const [x0, x1] = narrow(0, from.offsetX - to.offsetX, this.view.x0, this.view.x1);
    const [y0, y1] = narrow(1, from.offsetY - to.offsetY, this.view.y0, this.view.y1);
    this.setView({x0, x1, y0, y1});
  }

  setView(view) {
    this.view = view;
    const {clientWidth, clientHeight} = this.canvas;
    this.width = clientWidth - MARGIN.left - MARGIN.right;
    this.height = clientHeight - MARGIN.top - MARGIN.bottom;
    for (const canvas of [this.canvas, this.background]) {
      canvas.width = Math.max(clientWidth * devicePixelRatio, 1);
      canvas.height = Math.max(clientHeight * devicePixelRatio, 1);
      canvas.getContext("2d").scale(devicePixelRatio, devicePixelRatio);
    }
    const pen = this.background.getContext("2d");
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.drawAxes(pen);
    this.drawn.forEach(box => this.drawBox(pen, box));
    this.drawBarriers(pen);
    this.drawn.forEach(box => this.drawLabel(pen, box));
    this.drawLimit(pen);
    this.paint();
  }

  drawLine(pen, x0, y0, x1, y1, colour, width = 1, dashes = []) {
    Object.assign(pen, {strokeStyle: colour, lineWidth: width});
    pen.setLineDash(dashes);
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.lineTo(x1, y1);
    pen.stroke();
  }

  drawAxes(pen) {
    const {x0, x1, y0, y1} = this.view;
    const bottom = MARGIN.top + this.height;
    Object.assign(pen, {fillStyle: "#616e7c", textAlign: "right"});
    pen.fillText("offset", MARGIN.left - 6, 6);
    for (const offset of getTicks(y0, y1, 9, 2, [1])) {
      const y = this.getY(offset);
      this.drawLine(pen, MARGIN.left, y, MARGIN.left + this.width, y, "#e4e7eb");
      pen.fillText(offset, MARGIN.left - 6, y, MARGIN.left - 8);
    }
    pen.textAlign = "center";
    // The number of a step stands under its middle.
    const half = this.arena.op ? 0.5 : 0;
    for (const time of getTicks(x0 - half, x1 - half, this.width / 70, 10, [1, 2, 5]))
      pen.fillText(time, this.getX(time + half), bottom + 11);
    const axis = this.arena.op ? "steps, in program order" : this.origin ? `time after ${this.origin}` : "time";
    pen.fillText(axis, MARGIN.left + this.width / 2, bottom + 29);
  }

  drawBox(pen, box) {
    const [x, y, width, height] = this.toPixels(box);
    if (width <= 0 || height <= 0) return;
    const colour = COLOURS[box.index % COLOURS.length];
    pen.fillStyle = box.isHole ? `${colour}33` : colour;
    pen.fillRect(x, y, Math.max(width, 1), Math.max(height, 1));
    if (width < 4 || height < 4) return;
    const isPeak = !box.isHole && this.arena.buffers[box.index].live_at_peak;
    pen.strokeStyle = box.isHole ? colour : isPeak ? "#1f2933" : "#fff";
    pen.lineWidth = isPeak ? 1.5 : 1;
    pen.setLineDash(box.isHole ? [4, 3] : []);
    pen.strokeRect(x + 0.5, y + 0.5, width - 1, height - 1);
  }

  drawLabel(pen, box) {
    const [x, y, width, height] = this.toPixels(box);
    if (box.isHole || width < 16 || height < 14) return;
    const {label, size} = this.arena.buffers[box.index];
    const text = [`${label} (${size})`, label].find(text => pen.measureText(text).width < width - 6);
    Object.assign(pen, {fillStyle: "#1f2933", textAlign: "center"});
    if (text) pen.fillText(text, x + width / 2, y + height / 2);
  }

  /** Where barriers would hide the buffers, they are ticks above them. */
  drawBarriers(pen) {
    const shown = this.arena.barriers.filter(({step}) => step >= this.view.x0 && step < this.view.x1);
    const bottom = MARGIN.top + (shown.length > this.width / 8 ? 0 : this.height);
    for (const {step, kind, added} of shown) {
      const x = this.getX(added ? step : step + 0.5);
      if (added) this.drawLine(pen, x, MARGIN.top - 8, x, bottom, "#c25400", 2, kind === "fence" ? [6, 4] : []);
      else this.drawLine(pen, x, MARGIN.top - 4, x, bottom, "#1f2933", 1, [1, 3]);
    }
  }

  drawLimit(pen) {
    if (this.limit === null || this.limit < this.view.y0) return;
    const right = MARGIN.left + this.width;
    const isAbove = this.limit > this.view.y1;
    const y = isAbove ? MARGIN.top - 4 : this.getY(this.limit);
    if (!isAbove) this.drawLine(pen, MARGIN.left, y, right, y, "#c81e1e", 2, [8, 4]);
    const text = `limit ${this.limit}${this.arena.unplanned_bytes ? " for these buffers" : ""}${isAbove ? " ↑" : ""}`;
    Object.assign(pen, {fillStyle: "#c81e1e", strokeStyle: "#fff", lineWidth: 4, lineJoin: "round", textAlign: "right"});
    pen.setLineDash([]);
    pen.strokeText(text, right - 2, y - 8);
    pen.fillText(text, right - 2, y - 8);
  }

  /** Draws what changes with the pointer over what does not. */
  paint(dragEnd) {
    const {pen, dragStart} = this;
    const {clientWidth, clientHeight} = this.canvas;
    pen.clearRect(0, 0, clientWidth, clientHeight);
    pen.drawImage(this.background, 0, 0, clientWidth, clientHeight);
    Object.assign(pen, {strokeStyle: "#0b57d0", fillStyle: "#0b57d022", lineWidth: 3});
    for (const box of this.marked.flatMap(index => this.boxes[index])) {
      const rectangle = this.toPixels(box);
      if (!box.isHole && rectangle[2] > 0 && rectangle[3] > 0) pen.strokeRect(...rectangle);
    }
    if (dragEnd)
      pen.fillRect(dragStart.offsetX, dragStart.offsetY,
                   dragEnd.offsetX - dragStart.offsetX, dragEnd.offsetY - dragStart.offsetY);
  }
}
