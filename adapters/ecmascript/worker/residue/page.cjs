// The page that jsdom or happy-dom gives to the tests.
"use strict";

const CLASSES = ["Document", "Element", "EventTarget", "HTMLElement", "HTMLCanvasElement", "Node", "Range", "Storage"];

function isCalledByLibrary() {
  const caller = new Error().stack?.split("\n").find((frame) => frame.includes("/") && !frame.includes(__dirname));
  return caller?.includes("/node_modules/");
}

class Page {
  /** @type {any} */
  #window = globalThis;
  #document = this.#window.document;
  #html = this.#document.documentElement.outerHTML;
  #address = this.#document.location?.href;
  /** @type {(() => void)[]} */
  #undoings = [];
  #hasOwnElement = false;

  constructor() {
    const window = this.#window;
    const { cancelAnimationFrame } = window;
    this.#after(window, "requestAnimationFrame", (frame) => this.#undoings.push(() => cancelAnimationFrame(frame)));
    this.#after(window.customElements, "define", () => void (this.#hasOwnElement ||= !isCalledByLibrary()));
    for (const target of [window, this.#document, this.#document.body]) {
      this.#after(target, "addEventListener", (_, args) => {
        // A library remembers that it has added its listeners, so those must stay.
        if (!isCalledByLibrary()) this.#undoings.push(() => target.removeEventListener(...args));
      });
    }
  }

  /**
   * @param {any} owner
   * @param {string} name
   * @param {(result: any, args: any[]) => void} listener
   */
  #after(owner, name, listener) {
    if (!owner?.[name]) return;
    owner[name] = new Proxy(owner[name], {
      apply(target, self, args) {
        const result = Reflect.apply(target, self, args);
        listener(result, args);
        return result;
      },
    });
  }

  /** The objects that tests are wont to change. */
  objects() {
    return [this.#window.navigator, ...CLASSES.map((name) => this.#window[name]?.prototype)].filter(Boolean);
  }

  /** @returns {string | undefined} What cannot be put back. */
  putBack() {
    const document = this.#document;
    if (this.#hasOwnElement) return "a custom element";
    for (const undo of this.#undoings.splice(0)) undo();
    if (document.documentElement.outerHTML !== this.#html) {
      for (const part of [document.documentElement, document.head, document.body]) {
        for (const name of part?.getAttributeNames() ?? []) part.removeAttribute(name);
        if (part !== document.documentElement) part?.replaceChildren();
      }
    }
    for (const name of ["localStorage", "sessionStorage"]) this.#window[name]?.clear?.();
    for (const cookie of document.cookie.split(";").filter(Boolean)) {
      for (const path of ["", "; path=/"]) document.cookie = `${cookie.trim()}; max-age=0${path}`;
    }
    if (document.location?.href !== this.#address) {
      this.#window.happyDOM?.setURL(this.#address);
      this.#window.history.replaceState(null, "", this.#address);
    }
    if (document.cookie || document.location?.href !== this.#address) return "a cookie or the page's address";
    return document.documentElement.outerHTML === this.#html ? undefined : "the page";
  }
}

module.exports = { Page };
