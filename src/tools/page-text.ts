import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import type { HtmlToTextOptions } from "html-to-text";

const OPTIONS: HtmlToTextOptions = {
  wordwrap: false,
  limits: { maxDepth: 200 },
  selectors: [
    { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
    ...["td", "th"].map((selector) => ({ selector, format: "inlineSurround", options: { suffix: " | " } })),
    ...["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({ selector, options: { uppercase: false } })),
    ...["img", "svg", "nav", "template"].map((selector) => ({ selector, format: "skip" })),
  ],
};

const PROGRAM = `
  const { parentPort, workerData: { library, options, html, base } } = require("node:worker_threads");
  const pathRewrite = (path) => (URL.parse(path, base)?.href ?? path).slice(0, 500);
  options.selectors.push({ selector: "a", options: { hideLinkHrefIfSameAsText: true, pathRewrite } });
  parentPort.postMessage(require(library).convert(html, options).trim().slice(0, 2e6));
`;

/** On a thread of its own: a large or deeply nested page takes seconds, and would hold up every session. */
export async function pageText(html: string, base: URL, signal: AbortSignal): Promise<string> {
  const library = createRequire(import.meta.url).resolve("html-to-text");
  const worker = new Worker(PROGRAM, {
    eval: true,
    execArgv: [],
    workerData: { library, options: OPTIONS, html, base: base.href },
    resourceLimits: { maxOldGenerationSizeMb: 512 },
  });
  try {
    const [text] = await once(worker, "message", { signal });
    return text;
  } finally {
    void worker.terminate();
  }
}
