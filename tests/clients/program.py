"""Pays a payment in a sandbox and reads the event feed, through the client that openapi-python-client has made."""

import sys

from lumenhook_client import AuthenticatedClient, models
from lumenhook_client.api.events import create_event, list_events
from lumenhook_client.api.payments import create_payment
from lumenhook_client.api.sandbox import sandbox_pay

client = AuthenticatedClient(base_url=sys.argv[1], token=sys.argv[2])

request = models.IntentRequest.from_dict({"amount": "10", "metadata": {"basket": 12}})
payment = create_payment.sync(client=client, body=request)
assert isinstance(payment, models.Payment), payment
for way in ["exact", "no-memo"]:
    sandbox_pay.sync(payment.id, way, client=client)
shipped = models.EventRequest.from_dict({"type": "order.shipped", "data": {"basket": 12}})
create_event.sync(client=client, body=shipped)

feed = list_events.sync(client=client)
assert isinstance(feed, models.Events), feed
for event in feed.events:
    if isinstance(event, models.PaymentEvent):
        basket = payment.to_dict()["metadata"]["basket"]
        print(f"paid {event.data.paid_amount} for basket {basket}")
    elif isinstance(event, models.UnmatchedEvent):
        print(f"unmatched: {event.data.reason}")
    else:
        print(f"own: {event.type_}")
