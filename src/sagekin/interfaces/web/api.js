// The REST API. The token goes in a header, never a cookie, so no other site can use it.

const LOST = "The agent is not answering.";

const bearer = (secret = localStorage.token) => ({ Authorization: `Bearer ${secret}` });

/** An error that the server sent has a `status`. One with none means that it was not reached. */
function refusal(status, text) {
  let message = `The agent's server answered ${status}.`;
  try {
    message = JSON.parse(text).error ?? message;
  } catch {
    if (status > 500) return new Error(LOST); // A proxy answered in its place.
  }
  return Object.assign(new Error(message), { status });
}

export async function send(method, path, body, { secret, signal } = {}) {
  const options = { method, headers: bearer(secret), signal, body: JSON.stringify(body) };
  const response = await fetch(`/api${path}`, options).catch(() => {
    throw new Error(LOST);
  });
  if (response.ok) return response;
  throw refusal(response.status, await response.text());
}

export async function request(...asked) {
  const response = await send(...asked);
  return response.status === 204 ? null : response.json();
}

/** Each of `files` is `{file, name}`. Only XMLHttpRequest tells how many bytes have gone. */
export function upload(path, files, onSent = () => {}) {
  const form = new FormData();
  for (const { file, name } of files) {
    form.append("file", file, name);
    form.append("modified", file.lastModified);
  }
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", `/api${path}`);
    call.setRequestHeader("Authorization", bearer().Authorization);
    call.upload.onprogress = (event) => onSent(event.loaded / event.total);
    call.onerror = () => reject(new Error(`${LOST} Or a file could not be read.`));
    call.onload = () =>
      call.status === 200
        ? resolve(JSON.parse(call.responseText))
        : reject(refusal(call.status, call.responseText));
    call.send(form);
  });
}
