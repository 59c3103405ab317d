// Sends requests to our server, with the token that they need.

export class Unreachable extends Error {}
export class Changed extends Error {} // the data changed since it was shown, so nothing was written

let offered = null; // from the address, and saved only once it has worked

/** Move a token out of the address, so that it stays out of bookmarks and screenshots. */
export function takeToken() {
  const found = location.hash.match(/^#token=([\w-]*)/);
  if (!found) return;
  offered = found[1];
  history.replaceState(null, "", "#/start");
}

function storage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // storage is switched off, so the token lasts until a reload
  }
}

async function request(path, options) {
  const token = offered ?? storage((saved) => saved.getItem("token")) ?? "";
  let response, body;
  try {
    response = await fetch(`api/${path}`, { ...options, headers: { Authorization: `Bearer ${token}` } });
    body = await response.blob();
  } catch {
    throw new Unreachable("The server is gone. Run “pps ui” again and open the address that it prints.");
  }
  if (response.status === 401) {
    if (token === offered) {
      offered = null;
      return request(path, options);
    }
    throw new Unreachable("This page has no valid token. Open the address that “pps ui” printed.");
  }
  if (token === offered) {
    storage((saved) => {
      saved.setItem("token", token);
      offered = null;
    });
  }
  if (response.headers.get("Content-Disposition") === "attachment") return body;
  if (response.headers.get("Content-Type") !== "application/json") {
    throw new Error(`the server failed (${response.status}); see the terminal where “pps ui” runs`);
  }
  const answer = JSON.parse(await body.text());
  if (!response.ok) throw new (response.status === 409 ? Changed : Error)(answer.error);
  return answer;
}

export function queryString(params) {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const get = (name, params = {}) => request(name + queryString(params));
export const post = (name, body) => request(name, { method: "POST", body: JSON.stringify(body) });
