// What the reader has typed or chosen and not yet sent. It outlives every redrawing of the page.

class Drafts {
  #drafts = new Map();

  // `turn` counts the views that have been asked for.
  record(control, turn) {
    if (!control.matches("input[type=text], textarea, .pair select")) return;
    this.#drafts.set(keyOf(control), { value: control.value, over: Drafts.#given(control), turn });
  }

  forget(controls) {
    for (const control of controls) this.#drafts.delete(keyOf(control));
  }

  isNew(control, turn) {
    return this.#drafts.get(keyOf(control))?.turn === turn;
  }

  // A draft gives way only to a value that the reader has chosen since, as by a link or by Back.
  restore(parent, turn) {
    for (const control of parent.querySelectorAll("input[type=text], textarea, .pair select")) {
      const draft = this.#drafts.get(keyOf(control));
      if (!draft) continue;
      if (draft.turn === turn || draft.over === Drafts.#given(control)) {
        draft.over = Drafts.#given(control);
        control.value = draft.value;
      } else {
        this.forget([control]);
      }
    }
  }

  static #given(control) {
    return control.defaultValue ?? control.querySelector("[selected]")?.value ?? "";
  }
}

// Notes are saved as they are typed, in order. One that cannot be sent waits for the connection.
class Autosave {
  #unsaved = new Map();
  #isSending = false;

  constructor(send, report) {
    Object.assign(this, { send, report });
    window.addEventListener("beforeunload", (event) => this.#unsaved.size && event.preventDefault());
  }

  save(box) {
    const values = { ...JSON.parse(box.dataset.values), value: box.value };
    this.#unsaved.set(keyOf(box), { want: "action", action: box.dataset.action, values });
    return this.flush();
  }

  async flush() {
    while (this.#isSending) await this.#isSending;
    this.#isSending = this.#sendAll();
    await this.#isSending;
    this.#isSending = false;
  }

  async #sendAll() {
    for (const [key, request] of [...this.#unsaved]) {
      const { disconnected, failure } = await this.send(request);
      if (failure) this.report(failure);
      if (disconnected || failure) continue;
      if (this.#unsaved.get(key) === request) this.#unsaved.delete(key);
    }
  }
}
