// mvweb's storefront: a button that searches by photo or by words, and a strip of similar products.
// docs/storefront.md lists the attributes that its script tag takes.
(() => {
  const script = document.currentScript;
  const options = {
    colour: "#0b6b5d",
    button: "Search by photo",
    heading: "Find a product",
    photo: "Take or choose a photo",
    placeholder: "Or type what you are looking for",
    refine: "Add words, such as a colour",
    submit: "Search",
    remove: "Remove the photo",
    close: "Close",
    searching: "Searching…",
    found: "Products found: {count}",
    match: "We found it.",
    unsure: "It may be one of these.",
    nothing: "We could not find that.",
    nearest: "We could not find that. These come nearest.",
    busy: "There are too many searches right now. Please try again in a minute.",
    unreadable: "That photo could not be read. Please try another.",
    error: "The search is not available. Please try again later.",
    similarHeading: "Similar products",
    from: "from {price}",
    count: "12",
    ...script.dataset,
  };
  const server = new URL(".", script.src);
  const api = new URL(`api/v1/catalogs/${encodeURIComponent(options.catalog)}/`, server);
  // Barcodes stay legible at this size.
  const PHOTO_SIDE = 2048;

  const STYLE = `
    :host { all: initial !important; display: block !important; color: inherit !important; }
    .root { font: 16px/1.4 system-ui, sans-serif; display: grid; gap: 16px; justify-items: start; }
    * { box-sizing: border-box; margin: 0; min-width: 0; }
    [hidden] { display: none !important; }
    :focus-visible { outline: 2px solid currentColor; outline-offset: 2px; }
    button { align-items: center; background: #fff; border: 1px solid #767676; border-radius: 10px; color: #1a1a1a; cursor: pointer; display: inline-flex; flex: none; font: inherit; font-weight: 600; gap: 8px; justify-content: center; min-height: 44px; padding: 0 14px; }
    .main { background: var(--colour); border-color: var(--colour); color: var(--on-colour); outline-color: var(--colour); }
    .floating { bottom: 16px; box-shadow: 0 2px 12px #0005; position: fixed; right: 16px; z-index: 2147483000; }
    svg { fill: none; height: 20px; stroke: currentColor; stroke-linejoin: round; stroke-width: 1.8; width: 20px; }
    dialog { background: #fff; border: 0; border-radius: 16px; color: #1a1a1a; margin: 4vh auto auto; max-height: 92vh; max-width: none; padding: 16px; width: min(760px, 100vw - 16px); }
    dialog[open] { display: grid; gap: 12px; }
    dialog::backdrop { background: #0009; }
    header, form, .photo { align-items: center; display: flex; gap: 8px; }
    header { justify-content: space-between; }
    h2 { font-size: 19px; }
    input { background: #fff; border: 1px solid #767676; border-radius: 10px; color: #1a1a1a; flex: 1; font: inherit; min-height: 44px; padding: 0 12px; }
    .photo { flex-wrap: wrap; }
    .photo .main { flex: 1 0 auto; }
    .photo img { border-radius: 8px; height: 44px; object-fit: cover; width: 44px; }
    ul { display: grid; gap: 12px; grid-template-columns: repeat(auto-fill, minmax(140px, 1fr)); list-style: none; padding: 0; }
    ul[aria-busy="true"] { opacity: .4; }
    section { display: grid; gap: 8px; width: 100%; }
    section ul { grid-auto-columns: 150px; grid-auto-flow: column; grid-template-columns: none; overflow-x: auto; padding: 4px; }
    a { color: inherit; display: grid; font-size: 14px; gap: 2px; overflow-wrap: anywhere; text-decoration: none; }
    a[href]:hover span { text-decoration: underline; }
    a img, a i { aspect-ratio: 1; background: #fff; border: 1px solid #ddd; border-radius: 10px; margin-bottom: 4px; object-fit: contain; width: 100%; }
  `;

  /** Texts go in as text, so nothing from a catalogue or a visitor is ever read as HTML. */
  function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.filter(Boolean));
    return element;
  }

  function cameraIcon() {
    const [icon, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
    path.setAttribute("d", "M3 8h4l2-3h6l2 3h4v11H3zM12 9.6a3.4 3.4 0 1 0 .01 0");
    icon.setAttribute("viewBox", "0 0 24 24");
    icon.ariaHidden = "true";
    icon.append(path);
    return icon;
  }

  /** Black or white, whichever is easier to read on the shop's colour. */
  function contrasting(colour) {
    const pen = make("canvas").getContext("2d");
    pen.fillStyle = colour; // It comes back as #rrggbb, however it was written.
    const [red, green, blue] = [1, 3, 5].map((at) => (parseInt(pen.fillStyle.slice(at, at + 2), 16) / 255) ** 2.2);
    // WCAG's relative luminance, and the value at which both have the same contrast.
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 ? "#000" : "#fff";
  }

  function priceText({ price, max_price: highest, currency }) {
    const isCode = /^[A-Z]{3}$/.test(currency);
    const format = isCode ? { style: "currency", currency } : { minimumFractionDigits: 2 };
    const language = /^[a-z]{2,3}(-[a-z]{2})?$/i.exec(document.documentElement.lang)?.[0];
    const amount = `${price.toLocaleString(language, format)} ${isCode ? "" : currency ?? ""}`.trim();
    return highest > price ? options.from.replace("{price}", () => amount) : amount;
  }

  function card(result) {
    const picture = result.thumbnail ? make("img", { src: result.thumbnail, alt: "", loading: "lazy" }) : make("i");
    const price = result.price !== null && make("b", {}, priceText(result));
    const link = make("a", result.link ? { href: result.link } : {}, picture, make("span", {}, result.name || result.product), price);
    return make("li", {}, link);
  }

  async function ask(path, request) {
    const headers = { Authorization: `Bearer ${options.key}` };
    const reply = await fetch(new URL(path, api), { ...request, headers });
    const answer = await reply.json();
    if (!reply.ok) throw Object.assign(new Error(`mvweb: ${answer.detail}`), { status: reply.status });
    return answer;
  }

  function summary({ results, verdict, doubt }) {
    if (!results.length) return options.nothing;
    if (verdict === "none" || doubt === "words") return options.nearest;
    return { match: options.match, uncertain: options.unsure }[verdict] ?? options.found.replace("{count}", results.length);
  }

  function searchDialog() {
    const chooser = make("input", { type: "file", accept: "image/*", hidden: true });
    const choose = make("button", { className: "main", autofocus: true, onclick: () => chooser.click() }, cameraIcon(), options.photo);
    const preview = make("img", { alt: "", hidden: true });
    const remove = make("button", { hidden: true, onclick: () => setPhoto(null) }, options.remove);
    const words = make("input", { type: "search", maxLength: 500, placeholder: options.placeholder, ariaLabel: options.placeholder });
    const form = make("form", {}, words, make("button", {}, options.submit));
    const status = make("p", { role: "status" });
    const list = make("ul");
    const dialog = make(
      "dialog",
      { ariaLabel: options.heading },
      make("header", {}, make("h2", {}, options.heading), make("button", { onclick: () => dialog.close() }, options.close)),
      make("div", { className: "photo" }, preview, choose, remove, chooser),
      form,
      status,
      list,
    );
    let photo, running;

    function setPhoto(file) {
      URL.revokeObjectURL(preview.src);
      if (file) preview.src = URL.createObjectURL(file);
      else choose.focus(); // The button that had the focus is about to go.
      photo = file && shrunk(file);
      preview.hidden = remove.hidden = !file;
      words.placeholder = words.ariaLabel = file ? options.refine : options.placeholder;
      search();
    }

    async function shrunk(file) {
      const { shrink } = await import(new URL("static/mvweb/shrink.js", server)).catch(() => ({}));
      return shrink ? shrink(file, PHOTO_SIDE) : file;
    }

    function show(message, results = []) {
      status.textContent = message;
      list.replaceChildren(...results.map(card));
      list.ariaBusy = "false";
    }

    async function search() {
      running?.abort();
      if (!photo && !words.value.trim()) return show("");
      const { signal } = (running = new AbortController());
      [status.textContent, list.ariaBusy] = [options.searching, "true"];
      const body = new FormData();
      for (const field of Object.entries({ text: words.value, top: options.count, group: true })) body.append(...field);
      try {
        if (photo) body.append("photos", await photo);
        const answer = await ask("search", { method: "POST", body, signal });
        show(summary(answer), answer.results);
      } catch (error) {
        if (signal.aborted) return;
        console.warn(error);
        show({ 400: photo && options.unreadable, 429: options.busy, 503: options.busy }[error.status] || options.error);
      }
    }

    preview.onerror = () => (preview.hidden = true);
    chooser.onchange = () => {
      const [file] = chooser.files;
      chooser.value = "";
      if (file) setPhoto(file);
    };
    form.onsubmit = (event) => {
      event.preventDefault();
      search();
    };
    // A page's own shortcuts must not fire while a visitor types here.
    dialog.onkeydown = (event) => event.stopPropagation();
    return dialog;
  }

  /** It stays away unless there is something to show. */
  async function addSimilar(root) {
    const query = new URLSearchParams({ top: options.count, group: true });
    const { results } = await ask(`products/${encodeURIComponent(options.similar)}/similar?${query}`);
    const list = make("ul", { tabIndex: results.some((result) => result.link) ? -1 : 0 }, ...results.map(card));
    const heading = make("h2", {}, options.similarHeading);
    if (results.length) root.append(make("section", { ariaLabel: options.similarHeading }, heading, list));
  }

  function start() {
    const host = make("mvweb-search");
    const shadow = host.attachShadow({ mode: "open" });
    // Unlike a style element, this is allowed on a page that forbids inline styles.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    shadow.adoptedStyleSheets = [sheet];
    const root = shadow.appendChild(make("div", { className: "root" }));
    root.style.setProperty("--colour", options.color ?? options.colour);
    root.style.setProperty("--on-colour", contrasting(options.color ?? options.colour));

    const hasPlace = document.body.contains(script);
    if (options.button) {
      const dialog = searchDialog();
      const className = hasPlace ? "main" : "main floating";
      root.append(make("button", { className, ariaHasPopup: "dialog", onclick: () => dialog.showModal() }, cameraIcon(), options.button), dialog);
    }
    if (options.similar) addSimilar(root).catch(console.warn);
    if (hasPlace) script.after(host);
    else document.body.append(host);
  }

  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
