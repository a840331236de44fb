"""Checks and runs exported HLSL with Slang, for judges.cpp. It uses the same protocol as bench/judge.mjs."""

import json
import sys
from typing import Any

import slang


def answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        if "workgroups" not in request:
            slang.to_spirv(request["code"], request["entry"])
            return {}
        buffers = {each["name"]: bytes.fromhex(each["hex"]) for each in request["buffers"]}
        after = slang.run(request["code"], tuple(request["workgroups"]), buffers, request["entry"])
        return {"buffers": [after[name].hex() for name in buffers]}
    except slang.RefusalError as refusal:
        return {"error": str(refusal)}


if __name__ == "__main__":
    print(
        json.dumps({"why_absent": slang.why_absent(), "why_nothing_runs": slang.why_nothing_runs()}),
        flush=True,
    )
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
