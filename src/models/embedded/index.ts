export { DEFAULT_EMBEDDED_MODEL } from "./catalogue.js";
export { EmbeddedModel } from "./embedded-model.js";
export type { Progress } from "./messages.js";
