// The explorer in a window of its own. Requests go to the server of `xdomain explore`.

const PING_INTERVAL = 3000;
const STOPPED = "The explorer has stopped. Start it again, and this page goes on from where it is.";

const login = document.querySelector(".login");
const url = (address) => location.pathname + (address ? `#${address}` : "");

// The token leaves the address, so that a bookmark or a link sent to a colleague holds none.
// Local storage belongs to this host and port alone, and a new tab finds the token there.
const servedToken = document.querySelector("meta[name=token]").content;
if (servedToken) localStorage.token = servedToken;
history.replaceState(null, "", url(location.hash.slice(1)));

async function send(request) {
  try {
    const response = await fetch("request", {
      method: "POST",
      headers: { "X-Explorer-Token": localStorage.token ?? "" },
      body: JSON.stringify(request),
    });
    login.hidden = response.status !== 403;
    explorer.setConnection(response.ok, login.hidden ? STOPPED : "");
    if (!response.ok) return { disconnected: true };
    const name = response.headers.get("X-File-Name");
    if (!name) return await response.json();
    return { name: decodeURIComponent(name), file: await response.blob() };
  } catch {
    explorer.setConnection(false, STOPPED);
    return { disconnected: true };
  }
}

login.addEventListener("submit", (event) => {
  event.preventDefault();
  event.stopPropagation();
  localStorage.token = encodeURIComponent(login.token.value.trim().split("token=").at(-1));
  login.reset();
  send({ want: "ping" });
});

const explorer = mount(document.querySelector(".desk"), {
  fillsWindow: true,
  send,
  address: () => location.hash.slice(1),
  push: (address) => history.pushState(null, "", url(address)),
  replace: (address) => history.replaceState(null, "", url(address)),
});
window.addEventListener("popstate", explorer.revisit);
setInterval(() => send({ want: "ping" }), PING_INTERVAL);
