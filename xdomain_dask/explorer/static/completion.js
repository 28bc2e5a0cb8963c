// Completion in the query's box, as an ARIA combobox.
function complete(root, send) {
  const TYPING_PAUSE = 120;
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

  function fill(box, text) {
    box.value = text;
    box.dispatchEvent(new CustomEvent("input", { bubbles: true, detail: "completed" }));
  }

  function close(box) {
    clearTimeout(timer);
    turn++;
    offer(box, []);
  }

  root.addEventListener("input", ({ target: box, detail }) => {
    if (!isBox(box) || detail === "completed") return;
    clearTimeout(timer);
    const mine = ++turn;
    timer = setTimeout(async () => {
      const domain = (box.form.elements.base ?? box.form.elements.within).value;
      const { terms = [] } = await send({ want: "completions", start: box.value, domain });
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
    fill(box, next.textContent);
  });

  root.addEventListener("focusout", ({ target }) => isBox(target) && close(target));

  root.addEventListener("mousedown", (event) => {
    if (!event.target.matches("[role=option]")) return;
    event.preventDefault();
    const box = event.target.parentElement.previousElementSibling;
    fill(box, event.target.textContent);
    close(box);
    box.form.requestSubmit();
  });
}
