// The picture of a live demo. It asks for a frame only once it has painted the last one, so a slow
// browser is never flooded, and a demo stops as soon as its output is cleared or its cell is run again.
function render({ model, el }) {
  const caption = document.createElement("div");
  caption.className = "mrfteach-caption";
  caption.style.cssText = "font-size:1.25em;min-height:1.5em;white-space:pre-wrap";
  const canvas = document.createElement("canvas");
  canvas.className = "mrfteach-screen";
  canvas.style.cssText = "max-width:100%;border:1px solid #bbb";
  el.append(caption, canvas);
  const pen = canvas.getContext("2d");
  let picture = null, stroke = null, shown = true, due = 0;

  function paint() {
    pen.drawImage(picture, 0, 0);
    if (!stroke) return;
    const [x0, y0] = stroke[0], [x1, y1] = stroke.at(-1);
    Object.assign(pen, { strokeStyle: "#F0E442", lineWidth: 3, lineJoin: "round" });
    pen.beginPath();
    if (model.get("tool") === "box") pen.rect(x0, y0, x1 - x0, y1 - y0);
    else for (const [x, y] of stroke) pen.lineTo(x, y);
    pen.stroke();
  }

  async function show() {
    const frame = model.get("frame");
    const decoded = await createImageBitmap(new Blob([frame.picture]));
    if (frame.number !== model.get("frame").number) return decoded.close();
    picture?.close();
    picture = decoded;
    if (canvas.width !== picture.width || canvas.height !== picture.height) {
      Object.assign(canvas, { width: picture.width, height: picture.height });
    }
    canvas.style.width = `${Math.max(picture.width, 512)}px`;
    canvas.style.imageRendering = picture.width < 512 ? "pixelated" : "auto";
    canvas.style.touchAction = model.get("tool") ? "none" : "auto";
    caption.textContent = frame.caption;
    canvas.dataset.frame = frame.number;
    paint();
    const ask = () => shown && model.send({ painted: frame.number });
    const now = performance.now();
    due = Math.max(now, Math.min(due, now) + 1000 / model.get("fps"));
    // A hidden tab gets no animation frames, so it costs the kernel nothing.
    setTimeout(() => (document.hidden ? requestAnimationFrame(ask) : ask()), due - now);
  }

  function place(event) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return [((event.clientX - left) * canvas.width) / width, ((event.clientY - top) * canvas.height) / height];
  }
  canvas.onpointerdown = (event) => {
    if (!model.get("tool")) return;
    canvas.setPointerCapture(event.pointerId);
    stroke = [place(event)];
  };
  canvas.onpointermove = (event) => {
    stroke?.push(place(event));
    if (stroke) paint();
  };
  canvas.onpointerup = (event) => {
    if (stroke) model.send({ stroke: [...stroke, place(event)] });
    stroke = null;
  };

  model.on("change:frame", show);
  show();
  return () => {
    shown = false;
    model.off("change:frame", show);
  };
}

export default { render };
