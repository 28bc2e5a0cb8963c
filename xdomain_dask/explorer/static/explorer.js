// The browser's side of the explorer. It turns links and forms into addresses, asks Python for each
// address's HTML, and puts that in place. The host sends the requests and keeps the history.

const NARROW = 860; // As in the style sheet.
const LIVE_INTERVAL = 1000;

function mount(root, host) {
  const page = element("div");
  const offline = element("div", { className: "notice offline", role: "alert" });
  const notice = element("div", { className: "notice failure", role: "alert" });
  const status = element("div", { className: "unseen", role: "status" });
  const work = new WorkInProgress(root, host.send);
  const notices = element("div", { className: "notices" });
  notices.append(offline, notice, work.element);
  root.append(element("div", { className: "progress" }), page, notices, status);

  const drafts = new Drafts();
  const autosave = new Autosave(host.send, (failure) => (notice.textContent = failure));
  const places = new Map(); // Where the reader was in each view that they left.
  const lastOfTab = new Map();
  const active = () => root.getRootNode().activeElement;
  let shown = host.address();
  let drawn = null; // The HTML of the view on screen.
  let turn = 0;
  let isConnected = true;

  // Views

  // With `stay`, the reader's place in the page is kept. A `quiet` redrawing shows no progress.
  async function show(address, { stay = false, place = null, quiet = false } = {}) {
    const mine = ++turn;
    shown = address;
    if (!quiet) notice.replaceChildren();
    const job = quiet ? null : work.begin("view");
    const send = job?.send ?? host.send;
    await autosave.flush();
    const reply = await send({ want: "view", address }, "Reading the question");
    if (mine !== turn) return;
    if (reply.html === undefined) return finish(job, reply);
    if (reply.address) host.replace((shown = reply.address));
    if (!quiet || reply.html !== drawn) draw(reply, stay, place);

    for (const [number, part] of reply.waiting.entries()) {
      const label = `${partOf(page, part).ariaLabel} (${number + 1} of ${reply.waiting.length})`;
      const answer = await send({ want: "part", address: shown, part }, label);
      if (mine !== turn) return;
      if (answer.html === undefined) return finish(job, answer);
      const fresh = parsed(answer.html);
      replace(partOf(page, part), fresh, () => partOf(page, part).replaceWith(fresh));
    }
    status.textContent = reply.title;
    job?.end();
    if (!reply.live) return;
    setTimeout(() => mine === turn && show(shown, { stay: true, quiet: true }), LIVE_INTERVAL);
  }

  function draw(reply, stay, place) {
    const fresh = parsed((drawn = reply.html));
    const isTyping = drafts.isNew(active(), turn);
    const filters = fresh.querySelector("details.filters");
    if (filters) filters.open = root.clientWidth >= NARROW;
    // What is being replaced stays in sight, so that the page does not jump.
    const stale = (stay ? reply.waiting : []).map((name) => partOf(page, name)).filter(Boolean);
    const keepsPlace = stay || isTyping;
    replace(keepsPlace ? page : null, fresh, () => {
      for (const part of stale) {
        part.classList.add("stale");
        partOf(fresh, part.dataset.part).replaceWith(part);
      }
      page.replaceChildren(fresh);
    });
    lastOfTab.set(page.querySelector("nav [aria-current]")?.dataset.tab, shown);
    if (host.fillsWindow) document.title = reply.title;
    if (!keepsPlace) arrive(place);
  }

  // Make a swap, and give the new elements the drafts, the focus and the open menus of the old.
  function replace(old, fresh, swap) {
    const focused = old?.contains(active()) ? active() : null;
    const { selectionStart, selectionEnd } = focused ?? {};
    const focusedKey = keyOf(focused);
    for (const details of old?.querySelectorAll("details[data-key]") ?? []) {
      const twin = fresh.querySelector(`details[data-key="${CSS.escape(details.dataset.key)}"]`);
      if (twin) twin.open = details.open;
    }
    swap();
    drafts.restore(page, turn);
    makeChartsRoving(page);
    if (!focused) return;
    const control = focusOn(focusedKey);
    if (Number.isInteger(selectionStart)) control?.setSelectionRange(selectionStart, selectionEnd);
  }

  function arrive(place) {
    if (place) {
      focusOn(place.focused);
      if (host.fillsWindow) window.scrollTo(0, place.top);
      else active()?.scrollIntoView({ block: "nearest" });
      return;
    }
    if (host.fillsWindow) window.scrollTo(0, 0);
    else if (turn > 1 && root.getBoundingClientRect().top < 0) root.scrollIntoView();
    // A notebook's cell must not take the keyboard merely by being run.
    if (host.fillsWindow || turn > 1) focusOn(null);
    const current = page.querySelector("mark.current");
    if (current?.getBoundingClientRect().bottom > 0.8 * window.innerHeight) {
      current.scrollIntoView({ block: "center" });
    }
  }

  function focusOn(key) {
    const control = findByKey(page, key);
    (control || page.querySelector("[data-start]"))?.focus({ preventScroll: true });
    return control;
  }

  // End a job that gave no answer. What it left unfinished can be asked for again.
  function finish(job, { failure, cancelled }) {
    job?.end();
    if (failure) notice.textContent = failure;
    if (!cancelled) return;
    for (const waiting of page.querySelectorAll(".waiting")) waiting.textContent = "Cancelled.";
    const again = element("button", { type: "button", textContent: "Go on" });
    again.onclick = () => show(shown, { stay: true });
    notice.replaceChildren("Cancelled. ", again);
    again.focus({ preventScroll: true });
  }

  function go(address, options) {
    places.set(shown, { top: window.scrollY, focused: keyOf(active()) });
    if (address !== shown) host.push(address);
    return show(address, options);
  }

  // Actions

  async function act(control, values = {}) {
    const { action, confirm: question } = control.dataset;
    if (question && !window.confirm(question)) return;
    const job = work.begin(uniqueId());
    await autosave.flush();
    values = { ...JSON.parse(control.dataset.values), ...values };
    const reply = await host.send({ want: "action", address: shown, action, values });
    if (reply.failure || reply.disconnected) return finish(job, reply);
    drafts.forget(control.elements ?? []);
    const view = (address) => new URLSearchParams(address).get("view");
    const address = reply.address ?? shown;
    go(address, { stay: view(address) === view(shown) });
    job.end();
  }

  async function save(button) {
    const part = button.closest("[data-part]")?.dataset.part;
    const job = work.begin(uniqueId());
    await autosave.flush();
    const request = { want: "file", address: shown, part, file: button.dataset.file };
    const { name, file, failure } = await job.send(request, "Making the file");
    finish(job, { failure });
    if (file) download(name, file);
  }

  // The chosen use is part of the address, so that Keep and a bookmark mean that use.
  async function step(by) {
    const marks = [...page.querySelectorAll(".text mark")];
    const next = marks.at((marks.findIndex((mark) => mark.matches(".current")) + by) % marks.length);
    const address = new URLSearchParams(shown);
    address.set("start", Number(next.dataset.offset) + 1);
    host.replace(address.toString());
    await show(address.toString(), { stay: true });
    page.querySelector("mark.current")?.scrollIntoView({ block: "center" });
  }

  function follow(link) {
    const resumed = !link.ariaCurrent && "resume" in link.dataset && lastOfTab.get(link.dataset.tab);
    const address = resumed || link.getAttribute("href").slice(1);
    const place = (resumed || link.matches(".back")) && places.get(address);
    const list = "rewind" in link.dataset && link.closest("[data-part]");
    if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView();
    go(address, { stay: "stay" in link.dataset, place });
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
      follow(link);
    } else if (button) {
      const { dataset } = button;
      if ("file" in dataset) save(button);
      if ("copy" in dataset) copyText(button).then((outcome) => (status.textContent = outcome));
      if ("action" in dataset) act(button);
      if ("step" in dataset) step(Number(dataset.step));
      if ("history" in dataset) host.back();
    }
  });

  root.addEventListener("submit", (event) => {
    event.preventDefault();
    const form = event.target;
    if (form.dataset.action) return act(form, Object.fromEntries(new FormData(form)));
    drafts.forget(form.elements);
    go(addressOf(form), { stay: !form.matches(".heading") || !form.elements.q?.value });
  });

  root.addEventListener("input", ({ target }) => {
    drafts.record(target, turn);
    if (target.dataset.action) autosave.save(target);
  });

  root.addEventListener("change", ({ target }) => {
    const { form } = target;
    if (target.matches(".pair select:first-child")) {
      const value = target.parentElement.querySelector("input");
      value.setAttribute("list", target.selectedOptions[0].dataset.list);
      value.value = "";
      drafts.record(value, turn);
    } else if (target.matches("select, [type=checkbox]") && !form.dataset.action && form.checkValidity()) {
      // Two words can have one expansion, which is struck out for both.
      for (const box of target.dataset.unticked ? page.querySelectorAll("[data-unticked]") : []) {
        if (box.value === target.value) box.checked = target.checked;
      }
      if (!target.matches(".pair select") || target.nextElementSibling.value) form.requestSubmit();
    }
  });

  root.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key === "Escape" && target.closest(".take")) {
      target.closest(".take").querySelector("summary").focus();
      closeMenus(null);
    } else if (key === "Escape" && !target.matches("[aria-expanded=true]")) {
      work.cancel();
    } else if (key === "Enter" && target.matches("[data-enter-submits]") && !event.shiftKey) {
      if (event.isComposing) return;
      event.preventDefault();
      target.form.requestSubmit();
    } else if (key === "/" && !target.matches("input, textarea, select")) {
      event.preventDefault();
      page.querySelector("[name=q]:not([type=hidden]), [name=text]:not([type=hidden])")?.focus();
    }
  });

  complete(root, host.send);
  show(shown);
  return {
    revisit: () => show(host.address(), { place: places.get(host.address()) }),
    // This notice stays until the server answers again, whatever the reader does meanwhile.
    setConnection(connected, message) {
      const text = connected ? "" : message;
      if (offline.textContent !== text) offline.textContent = text;
      const isBack = connected && !isConnected;
      isConnected = connected;
      if (isBack) show(shown, { stay: drawn !== null });
    },
  };
}
