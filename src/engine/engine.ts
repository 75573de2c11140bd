import { setTimeout as sleep } from "node:timers/promises";
import { customAlphabet } from "nanoid";
import type { Logger } from "pino";
import type { Models } from "../models/registry.js";
import { Refusal } from "../protocol/errors.js";
import { apply, emptyState, type SessionState, statusOf } from "../protocol/fold.js";
import type { ModelChoice } from "../protocol/model-settings.js";
import { modelChoice, type Roster } from "../protocol/roster.js";
import { refuseUnusableModel } from "../session/commands.js";
import { opening } from "../session/stamp.js";
import type { OwnedLog } from "../store/log.js";
import { LEASE_MS, Store } from "../store/store.js";
import { isDead, newOwnerId } from "./owner.js";
import { Room, type RoomParts } from "./room.js";

/** No dash, so that an id is never taken for a flag, and a double click selects all of it. */
const newId = customAlphabet("0123456789abcdefghijklmnopqrstuvwxyz", 16);

const PAGE_EVENTS = 100;

export interface EngineOptions {
  dataDir: string;
  models: Models;
  showThinking: boolean;
  log: Logger;
}

/** The sessions that this process drives. */
export class Engine {
  private readonly owner = newOwnerId();
  private readonly rooms = new Map<string, Promise<Room>>();
  private readonly world: RoomParts["world"];
  private readonly renewal: NodeJS.Timeout;
  private stoppedFor?: Refusal;

  private constructor(
    private readonly store: Store,
    private readonly options: EngineOptions,
  ) {
    this.world = {
      modelFor: (choice) => options.models.get(choice),
      now: () => new Date().toISOString(),
      random: Math.random,
      newId,
      sleep: (ms, signal) => sleep(ms, undefined, { signal }),
    };
    this.renewal = setInterval(() => {
      store.renew(this.owner).catch((err: unknown) => options.log.error({ err }, "cannot renew leases"));
    }, LEASE_MS / 3).unref();
  }

  static async open(options: EngineOptions): Promise<Engine> {
    return new Engine(await Store.open(options.dataDir), options);
  }

  /** Stores a new session and starts it. */
  async create(roster: Roster): Promise<Room> {
    if (this.stoppedFor) throw this.stoppedFor;
    for (const choice of modelsOf(roster)) refuseUnusableModel(this.world, choice);
    const { state, events } = opening(newId(), roster, this.world);
    const log = await this.store.create(
      { name: roster.name ?? null, status: statusOf(state) },
      events,
      this.owner,
    );
    const room = this.start(state, log);
    this.rooms.set(state.id, Promise.resolve(room));
    return room;
  }

  /** The live session, loaded from the store if need be. */
  room(id: string): Promise<Room> {
    let room = this.rooms.get(id);
    if (!room) {
      room = this.load(id);
      this.rooms.set(id, room);
      room.catch(() => this.rooms.delete(id));
    }
    return room;
  }

  /** Stops every session where it stands, for the next process to carry on, and takes no more. */
  async stop(): Promise<void> {
    const why = new Refusal("shutting_down", "The server is shutting down.");
    this.stoppedFor = why;
    await Promise.all([...this.rooms.keys()].map((id) => this.unload(id, why)));
  }

  async close(): Promise<void> {
    await this.stop();
    clearInterval(this.renewal);
    await this.store.close();
  }

  private async load(id: string): Promise<Room> {
    if (this.stoppedFor) throw this.stoppedFor;
    const log = await this.store.claim(id, this.owner, isDead);
    if (log === "missing") throw new Refusal("not_found", "There is no such session.");
    if (log === "busy") throw new Refusal("session_busy", "Another process is driving this session.");
    const state = emptyState();
    for (;;) {
      const page = await this.store.events(id, state.seq, PAGE_EVENTS);
      if (page.length === 0) return this.start(state, log);
      for (const event of page) apply(state, event);
    }
  }

  private start(state: SessionState, log: OwnedLog): Room {
    const room = new Room(state, log, {
      world: this.world,
      showThinking: this.options.showThinking,
      eventsAfter: (seq) => this.store.events(state.id, seq, PAGE_EVENTS),
      onFailure: (err) => {
        this.options.log.error({ err, session: state.id }, "cannot write the log");
        void this.unload(state.id, new Refusal("storage_failed", "The session's log could not be written."));
      },
    });
    room.session.nudge();
    return room;
  }

  private async unload(id: string, why: Refusal): Promise<void> {
    try {
      await (await this.rooms.get(id))?.close(why);
      await this.store.release(id, this.owner);
    } catch (err) {
      this.options.log.debug({ err, session: id }, "cannot close a session in order");
    }
    this.rooms.delete(id);
  }
}

/** Every model that a session on this roster is sure to need. */
export function modelsOf(roster: Roster): ModelChoice[] {
  const chaired = roster.turn_order === "orchestrated" || roster.goal !== undefined;
  return [...roster.bots, ...(chaired ? [roster.orchestrator] : [])].map((own) => modelChoice(roster, own));
}
