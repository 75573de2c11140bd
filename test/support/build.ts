import { execSync } from "node:child_process";

/** Tests of the command run what users run: the compiled `dist/`. Type errors are `npm run typecheck`'s job. */
export default function build() {
  execSync("npx tsc --noCheck --incremental --tsBuildInfoFile dist/tests.tsbuildinfo", { stdio: "inherit" });
}
