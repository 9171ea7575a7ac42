// Stands for one replay in the program. The first request opens it, so an unused one costs nothing.

const { program } = require("./program.cjs");

const PROTOCOL = 3;
let lastNumber = 0;

/** What the program takes over from this process. */
const surroundings = () => ({ cwd: process.cwd(), env: { ...process.env } });

class Handle {
  number = ++lastNumber;
  isUsed = false;
  #program;
  #place;
  #options;

  constructor(place, options) {
    this.#place = place;
    this.#options = options;
  }

  get program() {
    this.#program ??= program();
    return this.#program;
  }

  request(content) {
    return this.program.request(this.#addressed(content));
  }

  requestNow(content) {
    return this.program.requestNow(this.#addressed(content));
  }

  #addressed(content) {
    const opening = this.isUsed ? undefined : this.#opening();
    this.isUsed = true;
    return { replay: this.number, ...opening, ...content };
  }

  #opening() {
    const sendable = (_, value) =>
      typeof value === "function" ? this.program.reference(value) : value;
    const options = JSON.parse(JSON.stringify(this.#options, sendable));
    return { protocol: PROTOCOL, ...surroundings(), options, ...this.#place };
  }
}

module.exports = { Handle, surroundings };
