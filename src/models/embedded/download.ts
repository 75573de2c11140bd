import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { open, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { ReleaseFile } from "./catalogue.js";
import { reasonOf } from "./errors.js";

export interface Download {
  /** Where the file may be, best first. The next is tried where one is not found. */
  urls: URL[];
  token?: string;
  file: ReleaseFile;
  target: string;
  onProgress(bytes: number): void;
}

/** Attempts in a row that get no further, after which the hub counts as out of reach. */
const ATTEMPTS = 4;
const FIRST_DELAY_MS = 250;
const STALL_MS = 60_000;

/** An answer that asking again would not change. */
class Refusal extends Error {}

/** Completes `target`, going on from whatever an earlier attempt or process left there, and checks it. */
export async function download(job: Download): Promise<void> {
  const { file, target, urls } = job;
  const handle = await open(target, "a");
  try {
    let size = (await handle.stat()).size;
    job.onProgress(Math.min(size, file.bytes));
    for (let failures = 0; size < file.bytes; ) {
      const before = size;
      try {
        for await (const chunk of bytesFrom(size, job)) {
          await handle.appendFile(chunk);
          size += chunk.length;
          if (size > file.bytes) break;
          job.onProgress(size);
        }
        if (size < file.bytes) throw new Error("the file ended early");
      } catch (error) {
        const diskFault = (error as NodeJS.ErrnoException).syscall === "write";
        if (error instanceof Refusal || diskFault) throw error;
        failures = size > before ? 0 : failures + 1;
        if (failures === ATTEMPTS) {
          throw new Error(`${file.name} could not be fetched from ${urls[0]?.host} (${reasonOf(error)})`);
        }
        await sleep(FIRST_DELAY_MS * 2 ** failures);
      }
    }
  } finally {
    await handle.close();
  }

  const hash = createHash("sha256");
  await pipeline(createReadStream(target), hash);
  if (hash.digest("hex") !== file.sha256) {
    await rm(target);
    throw new Error(`${file.name} did not match its checksum and was discarded`);
  }
}

async function* bytesFrom(start: number, job: Download): AsyncGenerator<Uint8Array> {
  const controller = new AbortController();
  const stall = setTimeout(() => controller.abort(new Error("the download stalled")), STALL_MS);
  try {
    const response = await request(start, job, controller.signal);
    // A server that ignores `Range` starts from the top.
    let skip = response.status === 206 ? 0 : start;
    for await (const chunk of response.body ?? []) {
      stall.refresh();
      if (chunk.length > skip) yield chunk.subarray(skip);
      skip = Math.max(0, skip - chunk.length);
    }
  } finally {
    clearTimeout(stall);
    controller.abort();
  }
}

async function request(
  start: number,
  { urls, token, file }: Download,
  signal: AbortSignal,
): Promise<Response> {
  const headers = {
    ...(start > 0 && { range: `bytes=${start}-` }),
    ...(token && { authorization: `Bearer ${token}` }),
  };
  let status = 0;
  for (const url of urls) {
    const response = await fetch(url, { headers, signal });
    if (response.ok) return response;
    status = response.status;
    await response.body?.cancel();
    if (status !== 404) break;
  }
  if (status === 408 || status === 429 || status >= 500) throw new Error(`status ${status}`);
  const hint = status === 401 ? " (check HF_TOKEN)" : "";
  throw new Refusal(`${urls[0]?.host} answered ${status} for ${file.name}${hint}`);
}
