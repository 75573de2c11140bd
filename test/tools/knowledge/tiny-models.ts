const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);

/** A protocol buffer from pairs of a field's number and its value. */
const message = (...fields) =>
  Buffer.concat(
    fields.map(([number, value]) =>
      typeof value === "number"
        ? Buffer.from([...varint(number * 8), ...varint(value)])
        : Buffer.from([
            ...varint(number * 8 + 2),
            ...varint(Buffer.byteLength(value)),
            ...Buffer.from(value),
          ]),
    ),
  );

const [FLOAT, INT64] = [1, 7];
const node = (kind, inputs, output) => message(...inputs.map((name) => [1, name]), [2, output], [4, kind]);
const port = (name, type) => message([1, name], [2, message([1, message([1, type])])]);

/** The files of an ONNX model that looks up a row for each word, and with `sum` adds them all up. */
function model(rows, other, sum) {
  const words = ["[UNK]", "[CLS]", "[SEP]", ...Object.keys(rows)];
  const values = new Float32Array(words.flatMap((word) => rows[word] ?? other));
  const table = message(
    [1, words.length],
    [1, other.length],
    [2, FLOAT],
    [8, "table"],
    [9, Buffer.from(values.buffer)],
  );
  const graph = message(
    [1, node("Gather", ["table", "input_ids"], "rows")],
    [1, node(sum ? "ReduceSum" : "Identity", ["rows"], "out")],
    [2, "tiny"],
    [5, table],
    [11, port("input_ids", INT64)],
    [12, port("out", FLOAT)],
  );
  const vocab = Object.fromEntries(words.map((word, id) => [word, id]));
  return {
    "onnx/model.onnx": message([1, 8], [7, graph], [8, message([2, 13])]),
    "tokenizer.json": JSON.stringify({
      added_tokens: [],
      normalizer: { type: "Lowercase" },
      pre_tokenizer: { type: "BertPreTokenizer" },
      post_processor: { type: "BertProcessing", cls: ["[CLS]", 1], sep: ["[SEP]", 2] },
      decoder: null,
      model: { type: "WordPiece", unk_token: "[UNK]", continuing_subword_prefix: "##", vocab },
    }),
  };
}

/** Words of one group mean the same, and other words mean nothing. */
export function embedder(...groups) {
  const axis = (at) => groups.map((_, other) => Number(at === other));
  const rows = groups.flatMap((group, at) => group.map((word) => [word, axis(at)]));
  return model(Object.fromEntries(rows), axis(-1), false);
}

/** A pair scores the sum of its words' scores. */
export function reranker(scores) {
  return model(Object.fromEntries(Object.entries(scores).map(([word, score]) => [word, [score]])), [0], true);
}
