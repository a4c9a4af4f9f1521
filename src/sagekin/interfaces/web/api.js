// The REST API. The token goes in a header, never a cookie, so no other site can use it.

export const token = {
  get: () => localStorage.getItem("token"),
  set: (secret) => localStorage.setItem("token", secret),
  drop: () => localStorage.removeItem("token"),
};

async function send(method, path, body, signal) {
  const headers = { Authorization: `Bearer ${token.get()}` };
  const request = new Request(`/api${path}`, {
    method,
    headers,
    signal,
    body: JSON.stringify(body),
  });
  const response = await fetch(request).catch((error) => {
    throw signal?.aborted
      ? error
      : new Error("The agent is not answering. Is `sagekin serve` running?");
  });
  if (response.ok) return response;
  throw Object.assign(new Error((await response.json()).error), { status: response.status });
}

async function json(...request) {
  const response = await send(...request);
  return response.status === 204 ? null : response.json();
}

export function get(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    [value]
      .flat()
      .filter(Boolean)
      .map((each) => [key, each]),
  );
  return json("GET", `${path}?${new URLSearchParams(pairs)}`);
}

export async function post(path, body) {
  const answer = await json("POST", path, body);
  dispatchEvent(new Event("wrote"));
  return answer;
}

export const remove = (path) => json("DELETE", path);

export async function* events(path, body, signal) {
  const response = await send("POST", path, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done;) {
    const frames = (rest + read.value).split("\n\n");
    rest = frames.pop();
    for (const frame of frames) yield JSON.parse(frame.slice("data: ".length));
  }
}
