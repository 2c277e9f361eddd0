// Lines of JSON over a socket.
"use strict";

// Tests may replace these.
const { parse, stringify } = JSON;

/** @template Incoming, Outgoing */
class Channel {
  /** @type {Incoming[]} */
  #unread = [];
  #unfinished = "";
  #isClosed = false;
  /** @type {(() => void) | undefined} */
  #wake;
  #socket;

  /** @param {import("node:net").Socket} socket */
  constructor(socket) {
    this.#socket = socket;
    socket.setEncoding("utf8");
    socket.on("data", (text) => {
      const lines = (this.#unfinished + text).split("\n");
      this.#unfinished = lines.pop() ?? "";
      this.#unread.push(...lines.map((line) => parse(line)));
      this.#wake?.();
    });
    socket.on("error", () => socket.destroy());
    socket.on("close", () => {
      this.#isClosed = true;
      this.#wake?.();
    });
  }

  /**
   * @param {Outgoing} message
   * @returns {Promise<unknown>} Settled once the message has left.
   */
  send(message) {
    // A lone surrogate has no UTF-8, and the reader refuses its escape.
    const line = stringify(message).replace(/(?<!\\)((?:\\\\)*)\\ud[89a-f][\da-f]{2}/g, "$1\\ufffd");
    return new Promise((resolve) => this.#socket.write(`${line}\n`, resolve));
  }

  /** @returns {Promise<Incoming | undefined>} Nothing, once the other side has gone. */
  async receive() {
    while (this.#unread.length === 0 && !this.#isClosed) {
      await new Promise((resolve) => (this.#wake = () => resolve(undefined)));
    }
    return this.#unread.shift();
  }

  close() {
    this.#socket.end();
  }
}

module.exports = { Channel };
