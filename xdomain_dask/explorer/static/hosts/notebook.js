// The explorer as a Panel component. Requests are the component's messages.

export function render({ model, el, view }) {
  const root = element("div", { className: "desk" });
  el.append(root);
  // Jupyter would take letters for its own commands, and has a theme of its own.
  view.el.dataset.lmSuppressShortcuts = "true";
  root.addEventListener("keydown", (event) => event.stopPropagation());
  root.style.colorScheme = document.body.dataset.jpThemeLight === "false" ? "dark" : "light";

  const earlier = [];
  const explorer = mount(root, {
    fillsWindow: false,
    send: connect(model),
    address: () => model.address,
    replace: (address) => (model.address = address),
    push(address) {
      earlier.push(model.address);
      model.address = address;
    },
    back() {
      model.address = earlier.pop() ?? "";
      explorer.revisit();
    },
  });
  view.model.document?.on_event("connection_lost", () =>
    explorer.setConnection(false, "The explorer has stopped. Start it again and reload this page."),
  );
}

// A function that sends Python a request and resolves to its reply.
function connect(model) {
  const waiting = new Map();
  model.on("msg:custom", (reply) => {
    const resolve = waiting.get(reply.id);
    waiting.delete(reply.id);
    if (reply.content !== undefined) {
      reply.file = new Blob([Uint8Array.from(atob(reply.content), (byte) => byte.charCodeAt(0))]);
    }
    resolve?.(reply);
  });
  return (request) =>
    new Promise((resolve) => {
      const id = request.id ?? uniqueId();
      waiting.set(id, resolve);
      model.send_msg({ ...request, id });
    });
}
