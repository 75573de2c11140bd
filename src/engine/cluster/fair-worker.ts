import { setTimeout as sleep } from "node:timers/promises";
import { type Job, type Processor, Worker, type WorkerOptions } from "bullmq";

const STAND_BACK_MS = 40;

/**
 * BullMQ gives a burst of jobs to whichever worker asks fastest. This one waits a moment before asking again while it
 * has more than its share. It refuses none, so a wrong count of the nodes cannot strand a session.
 */
export class FairWorker<Data> extends Worker<Data> {
  private tookOne = false;

  constructor(
    name: string,
    processor: Processor<Data>,
    options: WorkerOptions,
    private readonly isAhead: () => Promise<boolean>,
  ) {
    super(name, processor, options);
  }

  protected override async moveToActive(token: string, name?: string): Promise<Job<Data>> {
    if (this.tookOne && (await this.isAhead())) await sleep(STAND_BACK_MS);
    const job = await super.moveToActive(token, name);
    this.tookOne = job !== undefined;
    return job;
  }
}
