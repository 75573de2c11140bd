import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Models } from "../models/registry.js";
import { refuseLargeAttachments } from "../protocol/attachments.js";
import { type Ceilings, spentBudget, withinCeilings } from "../protocol/budget.js";
import { Refusal } from "../protocol/errors.js";
import type { Draft } from "../protocol/events.js";
import { type SessionState, statusOf } from "../protocol/fold.js";
import type { Roster } from "../protocol/roster.js";
import type { TurnOrder } from "../protocol/turn-order.js";
import { modelsOf, refuseUnusableModels } from "../session/affordable.js";
import { refuseUnfitBot } from "../session/fit.js";
import { ownershipLost } from "../session/journal.js";
import { forkOf } from "../session/past.js";
import { newLog, opening, type Setting } from "../session/stamp.js";
import type { OwnedLog, Receipt } from "../store/log.js";
import { LEASE_MS, type Store } from "../store/store.js";
import type { Library } from "../tools/library.js";
import type { Toolbox } from "../tools/toolbox.js";
import { Archive, noSuchSession, PAGE_EVENTS } from "./archive.js";
import { isValid } from "./caller.js";
import { DailyCap } from "./daily-cap.js";
import { idForKey, newId } from "./ids.js";
import { Invites, inviteEnded } from "./invites.js";
import { newOwner } from "./owner.js";
import { Room, type RoomParts } from "./room.js";
import { RoomTable } from "./room-table.js";

const TICK_MS = 1000;
const IDLE_MS = 30_000;

export interface EngineOptions {
  store: Store;
  models: Models;
  toolbox: Toolbox;
  library: Library;
  showThinking: boolean;
  log: Logger;
  ceilings?: Ceilings;
  dailyCostUsd?: number;
  turnOrder?: TurnOrder;
  /** How long a session with no client and nothing to do stays in memory. */
  idleMs?: number;
}

/** The sessions that this process drives. */
export class Engine {
  readonly archive: Archive;
  readonly invites: Invites;
  readonly toolbox: Toolbox;
  readonly counters: Store["counters"];
  private readonly store: Store;
  private readonly owner = newOwner();
  private readonly rooms = new RoomTable();
  private readonly ticker = setInterval(() => void this.tick(), TICK_MS).unref();
  private readonly dailyCap?: DailyCap;
  private readonly world: Omit<RoomParts["world"], "onLost">;
  private renewedAt = Date.now();
  private adopting = false;
  private ticking = false;
  private lastTrouble = "";
  private stoppedFor?: Refusal;

  private constructor(private readonly options: EngineOptions) {
    const { store } = options;
    this.store = store;
    this.counters = store.counters;
    this.toolbox = options.toolbox;
    this.archive = new Archive(store);
    this.invites = new Invites(store.invites);
    const { ceilings = {}, dailyCostUsd } = options;
    this.dailyCap = dailyCostUsd === undefined ? undefined : new DailyCap(store, dailyCostUsd);
    this.world = {
      ceilings,
      toolbox: options.toolbox,
      library: options.library,
      turnOrder: options.turnOrder,
      hasDailyCap: this.dailyCap !== undefined,
      spentBudget: (state, usage) => spentBudget(state, ceilings, usage) ?? this.dailyCap?.reached,
      modelFor: (choice) => options.models.get(choice),
      now: () => new Date().toISOString(),
      random: Math.random,
      newId,
      sleep: (ms, signal) => sleep(ms, undefined, { signal }),
      onFault: (error) => this.report(error),
    };
  }

  static async open(options: EngineOptions): Promise<Engine> {
    const engine = new Engine(options);
    await engine.dailyCap?.refresh();
    return engine;
  }

  /** How many sessions are in memory. */
  get loaded(): number {
    return this.rooms.live().length;
  }

  /** Stores a new session, starts it and gives its id. A repeat of the same receipt gives the first one's. */
  async create(
    given: Roster,
    { receipt, ...setting }: Setting & { receipt?: Receipt } = {},
  ): Promise<string> {
    refuseLargeAttachments(setting.attachments ?? []);
    const limits = withinCeilings(given.limits, this.world.ceilings);
    // Turns that were taken elsewhere use up none of this session's.
    if (limits.max_turns)
      limits.max_turns += setting.history?.filter(({ from }) => from === "bot").length ?? 0;
    const roster = {
      ...given,
      limits: { ...limits, min_turns: Math.min(limits.min_turns, limits.max_turns ?? limits.min_turns) },
    };
    await refuseUnusableModels(this.world, modelsOf(roster), limits);
    const reached = this.dailyCap?.reached;
    if (reached) throw new Refusal("budget_spent", reached);
    const drafts = opening(roster, newId(), setting);
    const { state } = newLog("", "", drafts);
    for (const bot of state.bots) await refuseUnfitBot(this.world, state, bot);
    const collections = roster.bots.flatMap(({ knowledge = [] }) => knowledge);
    // Picks up edited documents, without making the session wait for them.
    if (collections.length > 0)
      this.world.library.prepare(collections).catch((error: unknown) => this.report(error));
    return this.found(drafts, receipt);
  }

  async fork(id: string, actor: string, messageId?: string, receipt?: Receipt): Promise<string> {
    const fork = await this.found(forkOf(await this.state(id), actor, messageId), receipt);
    await this.invites.copyReservations(id, fork);
    return fork;
  }

  /** The live session, claimed and loaded if need be. */
  room(id: string): Promise<Room> {
    return this.rooms.get(id, async () => {
      if (this.stoppedFor) throw this.stoppedFor;
      const log = ownedOrRefused(await this.store.claim(id, this.owner));
      try {
        return this.start(await this.archive.state(id), log, true);
      } catch (error) {
        await this.store.release(id, this.owner);
        throw error;
      }
    });
  }

  /** A session's state, without claiming it. Do not keep it: a live one changes. */
  async state(id: string): Promise<SessionState> {
    return this.rooms.peek(id)?.state ?? this.archive.state(id);
  }

  erase(id: string): Promise<void> {
    return this.rooms.remove(id, async (room) => {
      await room?.close(new Refusal("not_found", "The session was deleted."));
      ownedOrRefused(await this.store.erase(id, this.owner));
    });
  }

  /** From now on, carries on every running session that no live process drives. */
  adoptOrphans(): Promise<void> {
    this.adopting = true;
    return this.tick();
  }

  /** Takes no more sessions, gives replies `graceMs` to finish, and leaves the rest to the next process. */
  async stop(graceMs = 0): Promise<void> {
    this.stoppedFor ??= new Refusal("shutting_down", "The server is shutting down.");
    const why = this.stoppedFor;
    const deadline = sleep(graceMs, undefined, { ref: false });
    const stopOne = async (id: string): Promise<void> => {
      await Promise.race([this.rooms.peek(id)?.session.drain(), deadline]);
      await this.unload(id, why);
    };
    await Promise.all(this.rooms.ids().map(stopOne));
  }

  async close(): Promise<void> {
    await this.stop();
    clearInterval(this.ticker);
  }

  private async found(drafts: Draft[], receipt?: Receipt): Promise<string> {
    if (this.stoppedFor) throw this.stoppedFor;
    const [id, created_at] = [receipt ? idForKey(receipt.key) : newId(), new Date().toISOString()];
    const { state, events } = newLog(id, created_at, drafts);
    const session = { id, created_at, name: state.roster.name ?? null, status: statusOf(state) };
    const stored = await this.store.create(session, events, this.owner, receipt);
    if ("append" in stored) await this.rooms.get(id, async () => this.start(state, stored));
    else if (!stored.sameBody)
      throw new Refusal("id_reused", "That Idempotency-Key was used for a different request.");
    return id;
  }

  private start(state: SessionState, log: OwnedLog, loaded = false): Room {
    const { id } = state;
    const room = new Room(state, log, {
      showThinking: this.options.showThinking,
      eventsAfter: (seq) => this.store.events(id, seq, PAGE_EVENTS),
      loaded,
      onStored: (event) => this.dailyCap?.count(event),
      world: { ...this.world, onLost: () => this.drop(room) },
    });
    room.session.nudge();
    return room;
  }

  private drop(room: Room): void {
    if (this.rooms.peek(room.state.id) === room) void this.unload(room.state.id, ownershipLost());
  }

  private unload(id: string, why: Refusal): Promise<void> {
    return this.rooms.remove(id, async (room) => {
      await room?.close(why);
      await this.store.release(id, this.owner).catch((error: unknown) => this.report(error));
    });
  }

  private async tick(): Promise<void> {
    if (this.ticking) return;
    this.ticking = true;
    try {
      for (const room of this.rooms.live()) this.tend(room);
      if (Date.now() - this.renewedAt >= LEASE_MS / 4) await this.renew();
      await this.dailyCap?.refresh();
      if (this.adopting && !this.stoppedFor) await this.adopt();
    } catch (error) {
      this.report(error);
    } finally {
      this.ticking = false;
    }
  }

  private tend(room: Room): void {
    room.expel(({ invite }) => invite !== undefined && !isValid(invite), inviteEnded);
    if (room.session.failing) room.session.nudge();
    if (room.idleMs >= (this.options.idleMs ?? IDLE_MS)) {
      void this.unload(
        room.state.id,
        new Refusal("shutting_down", "The session was put to rest. Connect again."),
      );
    }
  }

  private async renew(): Promise<void> {
    const rooms = this.rooms.live();
    const owned = await this.store.renew(this.owner);
    this.renewedAt = Date.now();
    for (const room of rooms) if (!owned.has(room.state.id)) this.drop(room);
  }

  private async adopt(): Promise<void> {
    for (const id of await this.store.claimable(this.owner)) {
      if (this.rooms.peek(id)) continue;
      // Another process may get there first, which is a refusal and no trouble.
      await this.room(id).catch((error: unknown) => error instanceof Refusal || this.report(error));
    }
  }

  /** A full disk fails every tick in the same way, and must not be filled further by the log of it. */
  private report(error: unknown): void {
    if (String(error) !== this.lastTrouble) this.options.log.error(String(error));
    this.options.log.debug({ err: error });
    this.lastTrouble = String(error);
  }
}

function ownedOrRefused<Owned>(outcome: Owned | "busy" | "missing"): Owned {
  if (outcome === "missing") throw noSuchSession();
  if (outcome === "busy")
    throw new Refusal(
      "session_busy",
      "Another process is driving this session. Join it there, or stop that process.",
    );
  return outcome;
}
