// Calls the console's routes with its token.

const STORED = "terrace-token";
const TRIES = 4;

/** A browser may refuse to store anything. The token then lasts for as long as the page does. */
let ownToken = "";

/** Moves the token out of the address, so that a link which is copied from there gives nobody any rights. */
export async function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return;
  // All tabs share the stored one, and an old address from a terminal must not lock them out.
  const refusal = await call("token", {}, encodeURIComponent(token)).catch((error) => error);
  history.replaceState(null, "", location.pathname + location.search);
  if (refusal instanceof Refused) return;
  ownToken = token;
  remember(STORED, token);
}

/** It is read each time, so that old tabs recover once a new one has brought the token of a new start. */
export function currentToken() {
  return recall(STORED) ?? ownToken;
}

/** @param {string} name */
export function recall(name) {
  try {
    return localStorage.getItem(name);
  } catch {
    return null;
  }
}

/**
 * @param {string} name
 * @param {string} value
 */
export function remember(name, value) {
  try {
    localStorage.setItem(name, value);
  } catch {
    // Nothing is lost but convenience.
  }
}

export class Refused extends Error {
  /**
   * @param {string} message
   * @param {number} status It is 0 if there was no answer.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {Query} query */
export function queryString(query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text.replaceAll("%2F", "/")}`;
}

/**
 * @template T
 * @param {string} route
 * @param {Query} query
 * @returns {Promise<T>}
 */
export function get(route, query) {
  return call(route + queryString(query), { signal: AbortSignal.timeout(30_000) });
}

/**
 * It may be sent more than once, so it has an id by which the console knows a repeat.
 *
 * @template T
 * @param {string} route
 * @param {object} body
 * @returns {Promise<T>}
 */
export function post(route, body) {
  return call(route, {
    method: "POST",
    body: JSON.stringify({ ...body, id: crypto.randomUUID() }),
    signal: AbortSignal.timeout(90_000),
  });
}

/**
 * @template T
 * @param {string} path
 * @param {RequestInit} options
 * @param {string} [token]
 * @returns {Promise<T>}
 */
async function call(path, options, token = currentToken()) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  // A browser drops its requests whenever the network changes, as when a VPN connects or a container starts.
  for (let tries = 0; tries < TRIES; tries++) {
    const exchange = fetch(`/api/${path}`, { ...options, headers }).then(async (response) => ({
      response,
      text: await response.text(),
    }));
    const { response, text } = (await exchange.catch(() => undefined)) ?? {};
    if (response && text !== undefined) {
      const isJson = response.headers.get("content-type") === "application/json";
      if (response.ok) return JSON.parse(text);
      throw new Refused(isJson ? JSON.parse(text).error : text, response.status);
    }
    await new Promise((resolve) => setTimeout(resolve, 250));
  }
  throw new Refused("`terrace ui` does not answer", 0);
}

/** @param {unknown} error */
export function causeOf(error) {
  return error instanceof Error ? error.message : String(error);
}
