// Requests to vegan_serve, with its token if it has one.

const given = new URLSearchParams(location.hash.slice(1)).get("token");
if (given) {
  sessionStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname);
}

let asking = null;

function askForToken() {
  const dialog = document.getElementById("asking");
  asking ??= new Promise((resolve) => {
    dialog.onclose = () => {
      sessionStorage.setItem("token", document.getElementById("token").value.replace(/[^!-~]/g, ""));
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

/** Gives the response, or throws an error whose message is the server's cause. */
export async function request(path, body) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { method: body ? "POST" : "GET", body, headers }).catch(() => {
    throw new Error("vegan_serve does not answer. Your marks are kept; start it again, and go on.");
  });
  if (response.status === 401) {
    if (sessionStorage.getItem("token") === token) await askForToken(); // it may have been given meanwhile
    return request(path, body);
  }
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.detail ?? `the server answered ${response.status}`);
}

/** `fields` are pairs of a name and a value. */
export function upload(path, file, fields = []) {
  const form = new FormData();
  form.append("file", file);
  for (const [name, value] of fields) form.append(name, value);
  return request(path, form);
}
