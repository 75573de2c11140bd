import type { AddressInfo } from "node:net";
import websocket from "@fastify/websocket";
import Fastify, { type FastifyBaseLogger, LogController } from "fastify";
import { serializerCompiler, validatorCompiler, type ZodTypeProvider } from "fastify-type-provider-zod";
import { z } from "zod";
import { InputError } from "../config/input-error.js";
import { checkRoster } from "../config/roster-object.js";
import { providerNames, type Settings } from "../config/settings.js";
import type { Engine } from "../engine/engine.js";
import { describeIssues, REFUSALS, Refusal } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import { Name } from "../protocol/names.js";
import { type Roster, Speech } from "../protocol/roster.js";
import { asRefusal } from "./errors.js";
import { isLoopback, refuseForeign } from "./guard.js";
import { SocketDoor } from "./socket.js";

export interface ServerOptions {
  engine: Engine;
  settings: Settings;
  rosters(): Map<string, Roster | InputError>;
  log: FastifyBaseLogger;
}

export interface Server {
  url: string;
  close(): Promise<void>;
}

/** The address cannot be listened on. The message is one line that says what to do. */
export class ListenError extends Error {}

const SocketQuery = z.object({
  name: Name.optional(),
  after: z
    .union([z.literal("now"), z.coerce.number().int().nonnegative()], 'must be a seq, or "now"')
    .default(0),
});

export async function startServer({ engine, settings, rosters, log }: ServerOptions): Promise<Server> {
  const { host, port } = settings;
  if (!isLoopback(host)) throw new InputError(`Roundtable listens on loopback only, and ${host} is not.`);

  const app = Fastify({
    loggerInstance: log,
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: LIMITS.rosterBytes,
  }).withTypeProvider<ZodTypeProvider>();
  app.setValidatorCompiler(validatorCompiler);
  app.setSerializerCompiler(serializerCompiler);
  app.setErrorHandler((error, _request, reply) => {
    const { code, message } = asRefusal(error, log);
    return reply.status(REFUSALS[code]).send({ error: { code, message } });
  });
  app.setNotFoundHandler(() => {
    throw new Refusal("not_found", "There is no such route.");
  });
  await app.register(websocket, { options: { maxPayload: LIMITS.frameBytes }, errorHandler: () => {} });
  app.addHook("onRequest", async (request) => refuseForeign(request.headers, settings));

  app.get("/health", async () => ({ status: "ok" }));

  const NewSession = z.strictObject({
    roster: z.union([z.string(), z.looseObject({})]),
    topic: Speech.optional(),
    goal: Speech.optional(),
  });
  app.post("/v1/sessions", { schema: { body: NewSession } }, async ({ body }, reply) => {
    const { roster: given, ...overrides } = body;
    const roster =
      typeof given === "string"
        ? rosters().get(given)
        : checkRoster(given, { providers: providerNames(settings) });
    if (!roster)
      throw new Refusal(
        "not_found",
        `There is no such roster. There are: ${[...rosters().keys()].join(", ") || "none"}.`,
      );
    if (roster instanceof InputError) throw roster;
    const room = await engine.create({ ...roster, ...overrides });
    return reply.status(201).send({ id: room.state.id });
  });

  app.get<{ Params: { id: string } }>("/v1/sessions/:id/ws", { websocket: true }, (socket, request) =>
    new SocketDoor(socket, log).serve(async () => {
      const query = SocketQuery.safeParse(request.query);
      if (!query.success) throw new Refusal("invalid_request", describeIssues(query.error.issues));
      const { name = null, after } = query.data;
      return { room: await engine.room(request.params.id), viewer: { name, role: "host" }, after };
    }, settings.heartbeatSeconds * 1000),
  );

  try {
    await app.listen({ host, port });
  } catch (error) {
    await app.close();
    const { code, message } = error as NodeJS.ErrnoException;
    const why =
      code === "EADDRINUSE"
        ? "the port is in use. Choose another with --port, or --port 0 for any free one."
        : message;
    throw new ListenError(`Cannot listen on ${host}:${port}: ${why}`);
  }
  const bound = app.server.address() as AddressInfo;
  return { url: `http://${host.includes(":") ? `[${host}]` : host}:${bound.port}`, close: () => app.close() };
}
