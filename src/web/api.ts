import { refusalOf } from "../client/link.js";
import { tokenFor } from "./token.js";

/** Calls a route, with the token for `sessionId` if one is given. Rejects with the server's refusal. */
export async function api<Answer>(path: string, body?: object, sessionId?: string): Promise<Answer> {
  const token = tokenFor(sessionId);
  const response = await fetch(`/v1${path}`, {
    method: body ? "POST" : "GET",
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  // A proxy answers with a page of its own while the server is down.
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer;
  throw answer?.error?.code
    ? refusalOf(answer.error)
    : new Error(`The server cannot be reached (${response.status}).`);
}

/** Settles only if Back returns to this page, so the button that led away stays busy while the next one loads. */
export function leaveFor(path: string): Promise<unknown> {
  location.assign(path);
  return new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
}

export async function startSession(body: object): Promise<void> {
  await leaveFor(`/s/${(await api<{ id: string }>("/sessions", body)).id}`);
}

export function download(name: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
