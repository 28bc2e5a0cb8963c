// Small helpers for the page's elements. Python's templates have escaped all the HTML that arrives.

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const parsed = (innerHTML) => element("template", { innerHTML }).content;
const partOf = (parent, name) => parent.querySelector(`[data-part="${name}"]`);
const uniqueId = () => Math.random().toString(36).slice(2);
const CONTROLS = "a, button, input:not([type=hidden]), select, textarea, summary";

// What tells a control from the others, also once its view has been drawn again.
function keyOf(control) {
  if (!control) return null;
  const owner = control.form?.dataset.key ?? control.closest("[data-part]")?.dataset.part;
  const name = control.dataset.key ?? control.getAttribute("href") ?? (control.name || control.textContent);
  return `${owner} ${name}`;
}

function findByKey(parent, key) {
  return key && [...parent.querySelectorAll(CONTROLS)].find((control) => keyOf(control) === key);
}

// The address that a form stands for.
function addressOf(form) {
  const address = new URLSearchParams();
  for (const control of form.elements) {
    const { pair, word, unticked, until = "" } = control.dataset;
    const value = control.value?.trim();
    // A sense belongs to one query, and an unticked expansion to one text.
    if (!value || until.split(" ").some((name) => isChanged(form.elements[name]))) continue;
    if (unticked) {
      if (!control.checked) address.append(unticked, value);
    } else if (pair) {
      const choices = [...control.parentElement.querySelectorAll("select")];
      address.append(pair, `${word ?? choices.map((choice) => choice.value).join("")}=${value}`);
    } else if (control.name && (control.type !== "checkbox" || control.checked)) {
      address.append(control.name, value);
    }
  }
  return address.toString();
}

function isChanged(control) {
  if (!control) return false;
  if (!control.options) return control.value.trim() !== control.defaultValue.trim();
  return control.selectedIndex !== Math.max(0, [...control.options].findIndex((o) => o.defaultSelected));
}

function download(name, file) {
  const href = URL.createObjectURL(file);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function copyText(button) {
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
  setTimeout(() => (button.textContent = label), 2000);
  return button.textContent;
}

// A chart is one stop for Tab, and the arrow keys go from bar to bar.
function makeChartsRoving(parent) {
  for (const chart of parent.querySelectorAll("[data-roving]")) {
    const bars = [...chart.querySelectorAll("a")];
    const first = chart.querySelector("a[aria-current]") ?? bars[0];
    for (const bar of bars) bar.tabIndex = bar === first ? 0 : -1;
    chart.onkeydown = ({ key, target }) =>
      bars[bars.indexOf(target) + { ArrowRight: 1, ArrowLeft: -1 }[key]]?.focus();
  }
}
