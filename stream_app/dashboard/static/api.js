// Requests to the server, with the moderator's token.

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => localStorage.getItem("token"),
  set: (value) => localStorage.setItem("token", value),
  forget: () => localStorage.removeItem("token"),
};

async function request(path, options) {
  // A header cannot hold other characters, and no token has any.
  const given = token.get()?.replace(/[^!-~]/g, "?");
  const headers = { "Content-Type": "application/json", ...(given && { Authorization: `Bearer ${given}` }) };
  let response, answer;
  try {
    response = await fetch(`api/${path}`, { ...options, headers });
    answer = await response.json();
  } catch {
    throw new Refused(0, "The server does not answer.");
  }
  if (!response.ok) throw new Refused(response.status, answer.error.message);
  return answer;
}

export const get = (path, query = {}, signal) => request(`${path}?${new URLSearchParams(query)}`, { signal });

export const post = (path, body = {}, signal) => request(path, { method: "POST", body: JSON.stringify(body), signal });
