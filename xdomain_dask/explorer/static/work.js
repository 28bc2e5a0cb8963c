// The requests that the reader is waiting for. A slow one is named, timed, and can be cancelled.

const SLOW_SECONDS = 1;

class WorkInProgress {
  #jobs = new Map();
  #timer = null;

  constructor(root, send) {
    Object.assign(this, { root, send });
    this.label = element("span");
    this.element = element("div", { className: "notice work", hidden: true });
    const button = element("button", { type: "button", textContent: "Cancel", title: "Esc" });
    button.onclick = () => this.cancel();
    this.element.append(this.label, button);
  }

  // A job takes the place of an earlier one of the same name.
  begin(name) {
    const job = {
      started: performance.now(),
      send: (request, label) =>
        new Promise((resolve) => {
          const id = uniqueId();
          job.label = label;
          job.cancel = () => {
            this.send({ want: "cancel", request: id });
            resolve({ cancelled: true });
          };
          this.send({ ...request, id }).then(resolve);
        }),
      end: () => {
        if (this.#jobs.get(name) === job) this.#jobs.delete(name);
        this.#draw();
      },
    };
    this.#jobs.set(name, job);
    this.#draw();
    return job;
  }

  cancel() {
    if (!this.element.hidden) for (const job of this.#jobs.values()) job.cancel?.();
  }

  #draw() {
    const job = [...this.#jobs.values()].findLast(({ label }) => label);
    const seconds = job ? Math.floor((performance.now() - job.started) / 1000) : 0;
    this.root.ariaBusy = this.#jobs.size ? "true" : null;
    this.element.hidden = seconds < SLOW_SECONDS;
    this.label.textContent = job ? `${job.label}: ${seconds} s` : "";
    clearTimeout(this.#timer);
    if (this.#jobs.size) this.#timer = setTimeout(() => this.#draw(), 250);
  }
}
