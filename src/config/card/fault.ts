export const CARD_BYTES = 20 * 2 ** 20;
export const CARD_TOO_LARGE = `is larger than the limit of ${CARD_BYTES / 2 ** 20} MiB for a character card`;

/** What is wrong with a card, before it is given the file's name. */
export class CardFault extends Error {}
