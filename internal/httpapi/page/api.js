// Calls to the server. Paths are relative, so the page works under a proxy's prefix.

export class ApiError extends Error {
  /** status is 0 if there was no reply. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The token lasts as long as the tab. */
export const token = {
  get: () => sessionStorage.getItem("atoll-token"),
  set: (text) => sessionStorage.setItem("atoll-token", text),
  clear: () => sessionStorage.removeItem("atoll-token"),
};

/** A tag for templates that escapes what is put into a path. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** Returns the reply's status and text. A status of 400 or more that is not in accept is thrown. */
export async function call(url, { accept = [], ...options } = {}) {
  let status, text;
  try {
    const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
    const reply = await fetch(`api/${url}`, { ...options, headers });
    [status, text] = [reply.status, await reply.text()];
  } catch (error) {
    throw error.name === "AbortError" ? error : new ApiError(0, "The server cannot be reached.");
  }
  if (status === 401 && !options.signal?.aborted) dispatchEvent(new Event("unauthorized"));
  if (status >= 400 && !accept.includes(status)) throw new ApiError(status, errorIn(text) ?? `The server answered with status ${status}.`);
  return { status, text };
}

function errorIn(text) {
  try {
    return JSON.parse(text).error;
  } catch {
    return null; // a proxy's page
  }
}

/** For statuses only: JSON.parse rounds large numbers, so users' data goes through json.js. */
export const get = async (url, signal) => JSON.parse((await call(url, { signal })).text);

/** Runs update now and every two seconds, until signal ends. It throws the first run's error, and shows later ones above the page. */
export async function poll(signal, update) {
  await update();
  const banner = document.getElementById("offline");
  const again = async () => {
    if (signal.aborted) return;
    try {
      if (!document.hidden) await update();
      banner.hidden = true;
    } catch (error) {
      banner.textContent = `${error.message} This is the last known state; trying again.`;
      banner.hidden = signal.aborted;
    }
    setTimeout(again, 2000);
  };
  signal.addEventListener("abort", () => (banner.hidden = true));
  setTimeout(again, 1000);
}
