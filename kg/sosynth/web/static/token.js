// The access token. It is kept in session storage, which goes with the tab and, unlike a cookie, is not sent to this
// machine's other ports. A tab that lacks it asks the open ones.

const channel = new BroadcastChannel("token");
let accepted = "";
let onOffer = null;

export const getToken = () => sessionStorage.getItem("token") ?? "";

// Takes the token itself, or the link or header that holds it.
export function setToken(text) {
  const token = text.match(/(?:#token=|Bearer\s+)(\S+)/)?.[1] ?? text;
  sessionStorage.setItem("token", token.replace(/[^!-~]/g, ""));
}

export function takeTokenFromAddress() {
  if (!location.hash.startsWith("#token=")) return;
  setToken(location.hash);
  history.replaceState(null, "", "/");
}

// Only a token that the server took when last asked is offered to other tabs.
export function noteAccepted(isAccepted) {
  const isNews = isAccepted && accepted !== getToken();
  accepted = isAccepted ? getToken() : "";
  if (isNews) {
    onOffer = null;
    channel.postMessage({ token: accepted });
  }
}

// Calls back once this tab has another's token.
export function askOtherTabs(callback) {
  onOffer = callback;
  channel.postMessage({});
}

const offered = new Set();

channel.onmessage = ({ data: { token } }) => {
  if (!token) return accepted && channel.postMessage({ token: accepted });
  if (!onOffer || offered.has(token)) return;
  offered.add(token);
  setToken(token);
  onOffer();
};
