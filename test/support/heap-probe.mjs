// Preloaded into a server under test: on SIGUSR2 it collects garbage and prints the bytes still held.
process.on("SIGUSR2", () => {
  globalThis.gc();
  setTimeout(() => {
    globalThis.gc();
    const { heapUsed, external } = process.memoryUsage();
    process.stderr.write(`held ${heapUsed + external}\n`);
  }, 50);
});
