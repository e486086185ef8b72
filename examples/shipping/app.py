"""Embed the rules of rules.xlsx in a Python program: python app.py"""

from shipping import predict

for parcel in (
    {"country": "DE", "kg": 2, "express": False},
    {"country": "JP", "kg": 5, "express": True},
    {"country": "DE", "kg": None, "express": False},
):
    quote = predict(parcel)
    print(f"{quote.carrier} {quote.fee:.2f}" if quote else "no match")
