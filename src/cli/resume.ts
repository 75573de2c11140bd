import { loadSettings } from "../config/settings.js";
import { type DriveFlags, drive } from "./drive.js";
import { ownName } from "./sit.js";

export async function resume(id: string, flags: DriveFlags): Promise<number> {
  return drive(await loadSettings({ flags }), flags, async (engine, prepare) => {
    const { roster, bots, goal } = await engine.state(id);
    const name = ownName(flags.name, bots);
    await prepare({ ...roster, bots, goal: goal ?? undefined });
    const room = await engine.room(id);
    // A session that is holding goes on waiting, now for this terminal.
    if (room.state.pause || room.state.end) await room.submit({ name, role: "host" }, { type: "resume" });
    return { room, name };
  });
}
