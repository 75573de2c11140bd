import { config } from "zod";

// Zod would otherwise try `new Function` as the first schema is made, which the page's policy forbids.
config({ jitless: true });
