import { Roster } from "../../src/protocol/roster.js";
import { BOTS, openServer, provider } from "../support/table.js";

export const TOKEN = "operator-0123456789abcdef";

export const roster = (more = {}) => Roster.parse({ bots: BOTS, speculate: false, ...more });

/** A guarded server that offers these rosters, on a fake provider. */
export async function offering(rosters, { env = {}, files = {}, ...options } = {}) {
  const fake = await provider(options);
  const settings = {
    env: { ...fake.env, ROUNDTABLE_TOKEN: TOKEN, ...env },
    files,
    rosters: new Map(Object.entries(rosters)),
  };
  const server = await openServer(settings);
  const statuses = async () =>
    (await server.api("GET", "/v1/sessions")).body.sessions.map(({ status }) => status);
  return { fake, server, statuses };
}

export const QUICK = { env: { ROUNDTABLE_HEARTBEAT_SECONDS: "0.05" } };
