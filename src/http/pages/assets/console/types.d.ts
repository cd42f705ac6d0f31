// The console's own types. Those of the API are in "#api", which `npm run lint` makes from docs/openapi.json.

import type { Overview, PlatformOverview, paths } from "#api";

/** What a page is drawn from: the address after `#`, and the merchant at a glance. */
export interface Place {
  id: string | undefined;
  query: URLSearchParams;
  /** Null for a key that may not read it, and for the platform. */
  overview: Overview | null;
  /** Null unless it is a platform's key that has opened no merchant. */
  platform: PlatformOverview | null;
}

/** What a merchant's overview and the platform's both say of endpoints. */
export type EndpointsOverview = Pick<Overview, "endpoint_troubles" | "alert_recipients" | "can_mail"> &
  Partial<Pick<Overview, "read_only">>;

export interface Field {
  name: string;
  label: string;
  hint?: string;
  type?: string;
  value?: string;
  required?: boolean;
  options?: [value: string, label: string][];
  /** It starts ticked if its `value` is "on". */
  checkbox?: boolean;
  hidden?: boolean;
  /** Typing in it cannot change what an action does to the money. */
  hasNoEffect?: boolean;
}

/** A path as a list, in which a placeholder stands for any text: `links/{id}` is `["links", string]`. */
type Segments<Path> = Path extends `${infer First}/${infer Rest}`
  ? [...Segments<First>, ...Segments<Rest>]
  : [Path extends `{${string}}` ? string : Path];

/** The route in the description that a path under `/v1/` belongs to. */
type RouteOf<Path extends string> = Path extends unknown
  ? { [Route in keyof paths]: Segments<`/v1/${Path}`> extends Segments<Route> ? Route : never }[keyof paths]
  : never;

type Operation<Method extends "get" | "post", Path extends string> = NonNullable<paths[RouteOf<Path>][Method]>;

type Json<Message> = Message extends { content: { "application/json": infer Value } } ? Value : never;

/** What a request to a path answers when it succeeds. */
export type Answer<Method extends "get" | "post", Path extends string> =
  Operation<Method, Path> extends { responses: { 200: infer Response } } ? Json<Response> : unknown;

/** What a POST to a path takes. */
export type Body<Path extends string> = Json<Operation<"post", Path>["requestBody"]>;

/** The name of a list of the API, which is both its path and the field that holds its items. */
export type Plural =
  "addresses" | "adjustments" | "bindings" | "deliveries" | "links" | "payments" | "payouts" | "transfers";

export type ItemOf<Name extends Plural> = Answer<"get", Name> extends Record<Name, (infer Item)[]> ? Item : never;
