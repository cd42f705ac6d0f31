// The API reference, drawn from /openapi.json.

import { brand, h } from "./dom.js";

/**
 * @typedef {object} Schema
 * @property {string} [$ref]
 * @property {string | string[]} [type]
 * @property {string} [format]
 * @property {string} [description]
 * @property {string[]} [enum]
 * @property {string[]} [required]
 * @property {Schema} [items]
 * @property {Schema[]} [oneOf]
 * @property {Schema[]} [anyOf]
 * @property {Schema[]} [allOf]
 * @property {Record<string, Schema>} [properties]
 */
/** @typedef {{ description?: string, content?: Record<string, { schema: Schema, example?: unknown }> }} Payload */
/** @typedef {{ name: string, in: string, required?: boolean, description?: string, schema: Schema }} Parameter */
/**
 * @typedef {{
 *   operationId: string,
 *   summary: string,
 *   description?: string,
 *   tags?: string[],
 *   security?: Record<string, unknown>[],
 *   parameters?: Parameter[],
 *   requestBody?: Payload,
 *   responses: Record<string, Payload & { "x-codes"?: string[] }>,
 *   "x-example-url"?: string,
 * }} Operation
 */
/** @typedef {{ code: string, status: number, description: string }} ErrorCode */
/** @typedef {Record<string, Record<string, Operation>>} Paths */
/**
 * @typedef {object} OpenApi
 * @property {{ description: string }} info
 * @property {Paths} paths
 * @property {Paths} webhooks
 * @property {{ schemas: Record<string, Schema> }} components
 */
/** @typedef {{ path: string, method: string, operation: Operation }} Route */

const response = await fetch("openapi.json");
/** @type {OpenApi & { "x-error-codes": ErrorCode[] }} */
const api = await response.json();

const SECTIONS = [
  "payments",
  "links",
  "addresses",
  "transfers",
  "payouts",
  "statement",
  "bindings",
  "endpoints",
  "deliveries",
  "events",
  "webhooks",
];
/** @type {Record<string, string>} */
const INTRODUCTIONS = {
  payouts:
    "A refund or a payout moves no money. It describes a payment for your own wallet, and completes once you have sent that.",
  webhooks: "Each endpoint gets its events in one of these five forms. The default is `stellargate`.",
  sandbox: "Only `lumenhook sandbox` has these routes. They need no key.",
};
/** @type {Record<string, string>} */
const TONES = { get: "info", post: "good", patch: "warn", delete: "bad" };

/** @param {Schema} schema */
function referredName(schema) {
  return schema.$ref?.split("/").pop();
}

/** @param {Schema} schema */
function alternatives(schema) {
  return (schema.oneOf ?? schema.anyOf)?.filter((option) => option.type !== "null") ?? [];
}

/**
 * The schema that this one refers to, or allows beside null.
 * @param {Schema} schema
 */
function targetOf(schema) {
  const name = referredName(schema);
  if (name) return api.components.schemas[name];
  const options = alternatives(schema);
  return options.length === 1 ? options[0] : undefined;
}

/**
 * Follows references, and looks through "or null". The outermost description wins.
 * @param {Schema} schema
 * @returns {Schema}
 */
function resolve(schema) {
  const target = targetOf(schema);
  if (!target) return schema;
  const resolved = resolve(target);
  return { ...resolved, description: schema.description || resolved.description };
}

/** @param {Schema} schema */
function kindOf(schema) {
  if (schema.enum) return schema.enum.join(" · ");
  if (schema.format?.includes("date-time")) return "date-time";
  if (Array.isArray(schema.type)) return schema.type[0];
  return schema.type ?? "object";
}

/** @param {string} text With `code` in backticks. */
function prose(text = "") {
  const parts = text.split("`").map((part, index) => (index % 2 === 1 ? h("code", {}, part) : part));
  return h("p", { class: "muted" }, parts);
}

/**
 * @param {string} name
 * @param {Schema} given
 * @param {string} [note]
 */
function property(name, given, note) {
  const schema = resolve(given);
  const inner = fields(schema.items ?? schema);
  return h(
    "div",
    { class: "property" },
    h("code", {}, name),
    h("span", { class: "kind" }, kindOf(schema)),
    note && h("span", { class: "badge" }, note),
    schema.description && prose(schema.description),
    inner.length > 0 && h("details", {}, h("summary", {}, "Fields"), h("div", {}, inner)),
  );
}

/**
 * @param {Schema} given
 * @param {boolean} isInput
 * @returns {HTMLElement[]}
 */
function fields(given, isInput = false) {
  const schema = resolve(given);
  const shown = [];
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    const isRequired = isInput && schema.required?.includes(name);
    shown.push(property(name, field, isRequired ? "required" : undefined));
  }
  for (const part of schema.allOf ?? []) {
    shown.push(...fields(part, isInput));
  }
  for (const option of alternatives(schema)) {
    shown.push(property(referredName(option) ?? "object", option, "one of"));
  }
  return shown;
}

/**
 * @param {string} title
 * @param {Payload | undefined} payload
 * @param {boolean} isInput
 */
function payloadView(title, payload, isInput) {
  if (!payload) return [];
  const schema = payload.content?.["application/json"]?.schema;
  const content = schema ? fields(schema, isInput) : [prose(payload.description)];
  const [media] = Object.values(payload.content ?? {});
  return [h("h3", {}, title), exampleView(media?.example), ...content];
}

/** @param {unknown} example */
function exampleView(example) {
  if (example === undefined) return undefined;
  return h("pre", { tabindex: 0 }, typeof example === "string" ? example : JSON.stringify(example, null, 2));
}

/** @param {Route} route */
function curlView({ method, operation }) {
  const path = operation["x-example-url"];
  if (!path) return undefined;
  const words = [`curl -X ${method.toUpperCase()} '${new URL(`.${path}`, location.href)}'`];
  for (const scheme of operation.security ?? []) {
    words.push("adminSecret" in scheme ? '-H "X-Admin-Secret: $ADMIN_SECRET"' : '-H "Authorization: Bearer $KEY"');
  }
  const body = operation.requestBody?.content?.["application/json"]?.example;
  if (body) words.push(`-d '${JSON.stringify(body)}'`);
  return exampleView(words.join(" \\\n  "));
}

/** @param {Operation["responses"]} responses */
function errorsView(responses) {
  const lines = [];
  for (const [status, response] of Object.entries(responses)) {
    const links = response["x-codes"]?.flatMap((code) => [" ", h("a", { href: `#${code}` }, h("code", {}, code))]);
    if (links) lines.push(h("p", { class: "codes" }, h("span", { class: "badge" }, status), links));
  }
  return lines.length > 0 && [h("h3", {}, "Errors"), ...lines];
}

/** @param {Parameter} parameter */
function parameterView(parameter) {
  return property(parameter.name, { ...parameter.schema, description: parameter.description }, parameter.in);
}

/** @param {Record<string, unknown>} scheme */
function credentialNote(scheme) {
  const header = "adminSecret" in scheme ? "X-Admin-Secret" : "Authorization: Bearer KEY";
  return `Needs \`${header}\`.`;
}

/** @param {Route} route */
function routeView({ path, method, operation }) {
  const { summary, description, parameters = [], requestBody, responses, security = [] } = operation;
  const status = "201" in responses ? "201" : (Object.keys(responses)[0] ?? "");
  // A webhook has no tags, and its body is not the reader's to write.
  const isInput = Boolean(operation.tags);

  const title = h(
    "summary",
    {},
    h("span", { class: `badge ${TONES[method]}` }, method.toUpperCase()),
    h("code", {}, path),
    h("span", { class: "muted" }, summary),
  );
  const content = h(
    "div",
    {},
    prose([description, ...security.map(credentialNote)].join(" ")),
    curlView({ path, method, operation }),
    parameters.length > 0 && h("h3", {}, "Parameters"),
    parameters.map(parameterView),
    payloadView("Body", requestBody, isInput),
    payloadView(`Answer: ${status}`, responses[status], false),
    errorsView(responses),
  );
  return h("details", { class: "operation", id: operation.operationId }, title, content);
}

/** The tags of `SECTIONS` come first, in its order. */
function routesByTag() {
  /** @type {Map<string, Route[]>} */
  const byTag = new Map(SECTIONS.map((tag) => [tag, []]));
  for (const [path, methods] of Object.entries({ ...api.paths, ...api.webhooks })) {
    for (const [method, operation] of Object.entries(methods)) {
      const tag = operation.tags?.[0] ?? "webhooks";
      const routes = byTag.get(tag) ?? [];
      routes.push({ path, method, operation });
      byTag.set(tag, routes);
    }
  }
  return byTag;
}

/** Each of lumenhook's events, with its fields as the default profile sends them. */
function eventViews() {
  const views = [];
  for (const member of alternatives(api.components.schemas.StellarGateWebhook ?? {})) {
    const { description, properties } = resolve(member);
    for (const name of properties?.event?.enum ?? []) {
      const content = h("div", {}, prose(description), fields(member));
      views.push(h("details", { class: "operation", id: name }, h("summary", {}, h("code", {}, name)), content));
    }
  }
  return views;
}

/** @param {ErrorCode} error */
function errorView({ code, status, description }) {
  const view = property(code, { type: String(status), description });
  view.id = code;
  return view;
}

/**
 * @param {string} name
 * @param {HTMLElement[]} views
 */
function addSection(name, views) {
  const id = name.replaceAll(" ", "-");
  const introduction = INTRODUCTIONS[name];
  nav.append(h("a", { href: `#${id}` }, name));
  main.append(h("section", {}, h("h2", { id }, name), introduction && prose(introduction), views));
}

/** The page is built after the browser has looked for the anchor, and a route is folded until it is opened. */
function showAnchor() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
  target?.scrollIntoView();
}

const nav = h("nav", {}, brand());
const main = h(
  "main",
  {},
  h("h1", {}, "API reference"),
  prose(`${api.info.description} Every error is \`{"error": "…", "code": "…"}\`.`),
  h("a", { href: "openapi.json" }, "OpenAPI description"),
);
for (const [tag, routes] of routesByTag()) {
  addSection(tag, routes.map(routeView));
  if (tag === "webhooks") addSection("event names", eventViews());
}
addSection("errors", api["x-error-codes"].map(errorView));
document.body.replaceChildren(nav, main);
showAnchor();
addEventListener("hashchange", showAnchor);
