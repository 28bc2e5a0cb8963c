// The browser's side of the explorer. It turns links and forms into addresses, asks Python for each
// address's HTML and puts that in place. Python's templates have escaped all that is in it.

const TYPING_PAUSE = 120;
const NARROW = 860; // As in the style sheet.

function mount(root, host) {
  const page = element("div");
  const notice = element("div", { className: "notice", role: "alert" });
  const offline = element("div", { className: "notice", role: "alert" });
  const status = element("div", { className: "unseen", role: "status" });
  root.append(element("div", { className: "progress" }), page, offline, notice, status);

  const ask = host.send;
  const trail = host;
  const places = new Map(); // Where the reader was in each view that they left.
  const lastOfTab = new Map();
  let shown = null;
  let turn = 0;

  // Views

  async function show(address, { stay = false, place = null } = {}) {
    const mine = ++turn;
    shown = address;
    root.setAttribute("aria-busy", "true");
    notice.replaceChildren();
    const reply = await ask({ want: "view", address });
    if (mine !== turn) return;
    if (reply.failure || reply.disconnected) return finish(reply.failure);
    if (reply.address) trail.replace((shown = withKept(reply.address, keptIn(address))));

    const focused = keyOf(active());
    const fresh = parsed(reply.html);
    // What is being replaced stays in sight, so that the page does not jump.
    for (const name of stay ? reply.waiting : []) {
      const old = partOf(page, name);
      old?.classList.add("stale");
      if (old) partOf(fresh, name)?.replaceWith(old);
    }
    const filters = fresh.querySelector(".filters");
    const earlier = stay && page.querySelector(".filters");
    if (filters) filters.open = earlier ? earlier.open : root.clientWidth >= NARROW;
    page.replaceChildren(fresh);
    lastOfTab.set(page.querySelector("nav [aria-current]")?.dataset.tab, shown);
    if (host.fillsWindow) document.title = reply.title;
    settle(stay, place, focused);

    for (const part of reply.waiting) {
      const { html, failure } = await ask({ want: "part", address: shown, part });
      if (mine !== turn) return;
      if (html === undefined) return finish(failure);
      const held = partOf(page, part)?.contains(active()) && keyOf(active());
      partOf(page, part)?.replaceWith(parsed(html));
      if (held) focusOn(held);
    }
    status.textContent = reply.title;
    finish();
  }

  function settle(stay, place, focused) {
    const current = page.querySelector("mark.current");
    if (stay) {
      focusOn(focused);
    } else if (place) {
      focusOn(place.focused);
      if (host.fillsWindow) window.scrollTo(0, place.top);
      else active()?.scrollIntoView({ block: "nearest" });
    } else {
      if (host.fillsWindow) window.scrollTo(0, 0);
      else if (turn > 1 && root.getBoundingClientRect().top < 0) root.scrollIntoView();
      // A notebook's cell must not take the keyboard merely by being run.
      if (host.fillsWindow || turn > 1) {
        page.querySelector("[data-start]")?.focus({ preventScroll: true });
      }
      if (current?.getBoundingClientRect().bottom > 0.8 * window.innerHeight) goToMark(current);
    }
  }

  function finish(failure) {
    root.removeAttribute("aria-busy");
    if (failure) notice.textContent = failure;
  }

  function go(address, options) {
    address = withKept(address, keptIn(shown));
    places.set(withKept(shown, []), { top: window.scrollY, focused: keyOf(active()) });
    if (address !== shown) trail.push(address);
    show(address, options);
  }

  // Going back undoes a question, but not what was kept since. A pasted address adds its own.
  const dropped = new Set();
  function revisit(address) {
    const own = keptIn(address).filter((article) => !dropped.has(article));
    address = withKept(address, [...keptIn(shown), ...own]);
    trail.replace(address);
    show(address, { place: places.get(withKept(address, [])) });
  }

  function toggleKept(article) {
    const kept = new Set(keptIn(shown));
    if (kept.delete(article)) dropped.add(article);
    else kept.add(article);
    const address = withKept(shown, [...kept]);
    trail.replace(address);
    show(address, { stay: true });
  }

  // Focus

  const active = () => root.getRootNode().activeElement;

  function focusOn(key) {
    const controls = [...page.querySelectorAll("a, button, input, select, textarea, summary")];
    const found = key && controls.find((control) => keyOf(control) === key);
    (found || page.querySelector("[data-start]"))?.focus({ preventScroll: true });
    if (found?.type === "text") found.setSelectionRange(found.value.length, found.value.length);
  }

  function goToMark(mark) {
    page.querySelector("mark.current")?.classList.remove("current");
    mark.classList.add("current");
    mark.scrollIntoView({ block: "center" });
  }

  // Actions

  async function save(button) {
    const part = button.closest("[data-part]").dataset.part;
    root.setAttribute("aria-busy", "true");
    const file = await ask({ want: "file", address: shown, part, ending: button.dataset.save });
    finish(file.failure);
    if (!file.file) return;
    const href = URL.createObjectURL(file.file);
    element("a", { href, download: file.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  async function copy(button) {
    const source = button.closest(".copyable").querySelector("[data-copied]");
    const label = (button.dataset.label ??= button.textContent);
    try {
      await navigator.clipboard.writeText(source.textContent.trim());
      button.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from a plain HTTP page of another machine.
      window.getSelection().selectAllChildren(source);
      button.textContent = "Press Ctrl-C";
    }
    status.textContent = button.textContent;
    setTimeout(() => (button.textContent = label), 2000);
  }

  function step(by) {
    const marks = [...page.querySelectorAll(".text mark")];
    const now = marks.findIndex((mark) => mark.matches(".current"));
    goToMark(marks.at((now + by) % marks.length));
  }

  function closeMenus(except) {
    for (const menu of page.querySelectorAll(".take[open]")) menu.open = menu.contains(except);
  }

  root.addEventListener("click", (event) => {
    closeMenus(event.target);
    const link = event.target.closest("a[href^='#']");
    const button = event.target.closest("button");
    const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
    if (link && !(wantsNewTab && host.fillsWindow)) {
      event.preventDefault();
      event.stopPropagation();
      const resumed = !link.ariaCurrent && link.dataset.tab && lastOfTab.get(link.dataset.tab);
      const address = resumed || link.getAttribute("href").slice(1);
      const place = (resumed || link.matches(".back")) && places.get(withKept(address, []));
      go(address, { stay: "stay" in link.dataset, place });
    } else if (button) {
      const { dataset } = button;
      if ("save" in dataset) save(button);
      if ("copy" in dataset) copy(button);
      if ("keep" in dataset) toggleKept(dataset.keep);
      if ("step" in dataset) step(Number(dataset.step));
      if ("history" in dataset) trail.back();
    }
  });

  root.addEventListener("submit", (event) => {
    event.preventDefault();
    const address = addressOf(event.target);
    go(address, { stay: !event.target.matches(".heading") || !event.target.elements.q.value });
  });

  root.addEventListener("change", ({ target }) => {
    if (target.matches(".pair select")) {
      const value = target.parentElement.querySelector("input");
      value.setAttribute("list", target.selectedOptions[0].dataset.list);
      value.value = "";
    } else if (target.matches("select, [type=checkbox]") && target.form.checkValidity()) {
      // Two words can have one expansion, which is struck out for both.
      for (const box of target.dataset.unticked ? page.querySelectorAll("[data-unticked]") : []) {
        if (box.value === target.value) box.checked = target.checked;
      }
      target.form.requestSubmit();
    }
  });

  root.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key === "Escape" && target.closest(".take")) {
      target.closest(".take").querySelector("summary").focus();
      closeMenus(null);
    } else if (key === "Enter" && target.matches("textarea") && !event.shiftKey) {
      if (event.isComposing) return;
      event.preventDefault();
      target.form.requestSubmit();
    } else if (key === "/" && !target.matches("input, textarea, select")) {
      event.preventDefault();
      page.querySelector("[name=q]:not([type=hidden]), [name=text]:not([type=hidden])")?.focus();
    }
  });

  complete(root, ask);
  show(host.address());
  let isConnected = true;
  return {
    revisit: () => revisit(host.address()),
    setConnection(connected, message) {
      offline.textContent = connected ? "" : message;
      if (connected && !isConnected) show(shown, { stay: true });
      isConnected = connected;
    },
  };
}

// Completion in the query's box, as an ARIA combobox.
function complete(root, ask) {
  let timer;
  let turn = 0;
  const isBox = (target) => target.matches("[role=combobox]");

  function offer(box, terms) {
    const options = terms.map((textContent, number) =>
      element("li", { role: "option", id: `term-${number}`, textContent }),
    );
    box.nextElementSibling.replaceChildren(...options);
    box.ariaExpanded = String(terms.length > 0);
    box.removeAttribute("aria-activedescendant");
  }

  function close(box) {
    clearTimeout(timer);
    turn++;
    offer(box, []);
  }

  root.addEventListener("input", ({ target: box }) => {
    if (!isBox(box)) return;
    clearTimeout(timer);
    const mine = ++turn;
    timer = setTimeout(async () => {
      const domain = box.form.elements.base?.value ?? "";
      const { terms = [] } = await ask({ want: "completions", start: box.value, domain });
      if (mine === turn) offer(box, terms);
    }, TYPING_PAUSE);
  });

  root.addEventListener("keydown", (event) => {
    const box = event.target;
    if (!isBox(box) || event.isComposing) return;
    const options = [...box.nextElementSibling.children];
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape" || event.key === "Enter") close(box);
    if (!by || !options.length) return;
    event.preventDefault();
    const now = options.findIndex((option) => option.ariaSelected === "true");
    const next = options.at(now < 0 && by < 0 ? -1 : (now + by) % options.length);
    for (const option of options) option.ariaSelected = String(option === next);
    box.setAttribute("aria-activedescendant", next.id);
    box.value = next.textContent;
  });

  root.addEventListener("focusout", ({ target }) => isBox(target) && close(target));

  root.addEventListener("mousedown", (event) => {
    if (!event.target.matches("[role=option]")) return;
    event.preventDefault();
    const box = event.target.parentElement.previousElementSibling;
    box.value = event.target.textContent;
    close(box);
    box.form.requestSubmit();
  });
}

function addressOf(form) {
  const address = new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim()));
  for (const control of form.elements) {
    const { pair, word, unticked } = control.dataset;
    const left = pair && (word ?? control.parentElement.querySelector("select").value);
    if (left && control.value.trim()) address.append(pair, `${left}=${control.value.trim()}`);
    if (unticked && !control.checked) address.append(unticked, control.value);
  }
  const { text } = form.elements;
  if (text && text.value !== text.defaultValue) {
    for (const name of ["without", "add"]) address.delete(name); // They were for another text.
  }
  return address.toString();
}

const keptIn = (address) => new URLSearchParams(address).getAll("keep");

function withKept(address, kept) {
  const changed = new URLSearchParams(address);
  changed.delete("keep");
  for (const article of new Set(kept)) changed.append("keep", article);
  return changed.toString();
}

// What tells a control from the others, also once its view has been drawn again.
function keyOf(control) {
  if (!control) return null;
  const part = control.closest("[data-part]")?.dataset.part;
  const { key, keep } = control.dataset;
  return `${part} ${key ?? keep ?? control.getAttribute("href") ?? (control.name || control.textContent)}`;
}

const partOf = (parent, name) => parent.querySelector(`[data-part="${name}"]`);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const parsed = (innerHTML) => element("template", { innerHTML }).content;
const uniqueId = () => Math.random().toString(36).slice(2);
