// A client that calls the sandbox by operation id, and holds each request and answer against the OpenAPI description.

import assert from "node:assert/strict";
import Ajv from "ajv/dist/2020.js";
import { ADMIN } from "./rig.mjs";

/** Stands in the examples for the sandbox's address, whose port changes. */
const USUAL_URL = "http://localhost:3000";

function operationsOf(paths) {
  const operations = new Map();
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      operations.set(operation.operationId, { ...operation, path, method: method.toUpperCase() });
    }
  }
  return operations;
}

export class Tourist {
  /** The first request and answer of each operation. */
  examples = {};

  static async of(shop) {
    const response = await fetch(`${shop.url}/openapi.json`);
    return new Tourist(shop, await response.json());
  }

  constructor(shop, description) {
    this.shop = shop;
    this.operations = operationsOf({ ...description.paths, ...description.webhooks });
    this.ajv = new Ajv({ strict: false, validateFormats: false });
    this.ajv.addSchema({ components: description.components }, "api");
  }

  /** Checks a value against a request body's or a response's JSON schema. */
  check(what, payload, value) {
    const { schema } = payload.content["application/json"];
    const validate = this.ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"api#/')));
    assert.ok(validate(value), `${what}: ${this.ajv.errorsText(validate.errors)} in ${JSON.stringify(value)}`);
  }

  keep(id, example) {
    this.examples[id] ??= JSON.parse(JSON.stringify(example).replaceAll(this.shop.url, USUAL_URL));
  }

  /** `ids` fill the path's parameters in order. */
  async #send(operation, { ids = [], query, body, key = this.shop.key }) {
    const remaining = [...ids];
    const path = operation.path.replace(/{\w+}/g, () => remaining.shift());
    const url = query ? `${path}?${new URLSearchParams(query)}` : path;
    const headers = { Authorization: `Bearer ${key}`, "X-Admin-Secret": ADMIN };
    const request = { method: operation.method, headers, body: JSON.stringify(body) };
    const response = await fetch(this.shop.url + url, request);

    const text = await response.text();
    const declared = operation.responses[response.status];
    assert.ok(declared, `${operation.operationId} does not declare ${response.status}: ${text}`);
    if (!declared.content?.["application/json"]) return { url, declared, ok: response.ok, answer: text || undefined };
    const answer = JSON.parse(text);
    this.check(operation.operationId, declared, answer);
    return { url, declared, ok: response.ok, answer };
  }

  async call(id, request = {}) {
    const operation = this.operations.get(id);
    if (request.body) this.check(`the request of ${id}`, operation.requestBody, request.body);
    const { url, ok, answer } = await this.#send(operation, request);
    assert.ok(ok, `${id}: ${JSON.stringify(answer)}`);
    this.keep(id, { url, request: request.body, response: answer });
    return answer;
  }

  async isRefused(id, code, request = {}) {
    const { declared, answer } = await this.#send(this.operations.get(id), request);
    assert.equal(answer.code, code, id);
    assert.ok(declared["x-codes"].includes(code), `${id} does not list ${code}`);
  }
}
