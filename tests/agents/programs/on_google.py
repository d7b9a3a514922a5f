"""The shop's agent on Google's SDK, which calls the functions itself."""

import sys

import shop
from google import genai

client = genai.Client()
config = {"system_instruction": shop.INSTRUCTIONS, "tools": [shop.get_order, shop.refund]}
chat = client.chats.create(model="gemini-3.8-flash", config=config)

if "--stream" in sys.argv:
    for chunk in chat.send_message_stream(sys.argv[-1]):
        print(chunk.text or "", end="")
    print()
else:
    print(chat.send_message(sys.argv[-1]).text)
