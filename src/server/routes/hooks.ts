import type { App, Services } from "./shared.js";

export function hookRoutes(_app: App, _services: Services): void {}
