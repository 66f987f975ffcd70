"""A JSON Schema of what people may write, derived from the models that check it."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from lavender_taichi.core.validation import (
    JsonSchema,
    Reading,
    Settings,
    any_case_schema,
    or_one_item,
)
from lavender_taichi.loaders.yaml.format import FORMAT_VERSION
from lavender_taichi.loaders.yaml.unions import ByType

_DEFINITIONS = "#/$defs/"
_PARTIAL = "Partial"  # opens the names of the definitions for a file that extends another
_NAME = {"type": "string", "minLength": 1}
_EXTENDS = {
    "description": "Files or bundled names whose values this file starts from.",
    "anyOf": [_NAME, {"type": "array", "items": _NAME}],
}


def json_schema(model: type[Settings]) -> JsonSchema:
    """For a file whose top level is `model`. A scene file needs only its version and its scene."""
    whole = model.model_json_schema(schema_generator=_Generator)
    definitions = whole.pop("$defs")
    whole["properties"] |= {"version": {"enum": [FORMAT_VERSION, str(FORMAT_VERSION)]}}
    whole["properties"] |= {"extends": _EXTENDS}
    whole["required"] = ["version", "scene"]
    return {
        "$schema": _Generator.schema_dialect,
        "title": "A lavender_taichi scene or experiment",
        "if": {"required": ["extends"]},
        "then": _partial(whole),
        "else": whole,
        "$defs": definitions | {_PARTIAL + key: _partial(one) for key, one in definitions.items()},
    }


def _partial(schema: Any) -> Any:
    """Any key may be inherited, and so be left out, or be null in order to remove it."""
    if isinstance(schema, list):
        return [_partial(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    partial = {key: value for key, value in schema.items() if key != "required"}
    for key in partial.keys() & {"anyOf", "allOf", "then"}:
        partial[key] = _partial(schema[key])
    if "$ref" in schema:
        partial["$ref"] = schema["$ref"].replace(_DEFINITIONS, _DEFINITIONS + _PARTIAL)
    if "properties" in schema:
        partial["properties"] = {key: _or_null(one) for key, one in schema["properties"].items()}
    if isinstance(schema.get("additionalProperties"), dict):
        partial["additionalProperties"] = _or_null(schema["additionalProperties"])
    if "else" in schema:  # a type that is inherited need not be the default one
        del partial["else"]
    return partial


def _or_null(schema: JsonSchema) -> JsonSchema:
    return {"if": {"type": "null"}, "else": _partial(schema)}


class _Generator(GenerateJsonSchema):
    """The key decides a scalar's type, so numbers may be quoted and names may look like numbers."""

    def float_schema(self, schema: Any) -> JsonSchema:
        digits = r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
        pattern = rf"^[-+]?({digits}{'|[.]?inf' * bool(schema.get('allow_inf_nan'))})$"
        return super().float_schema(schema) | {"type": ["number", "string"], "pattern": pattern}

    def int_schema(self, schema: Any) -> JsonSchema:
        quoted = {"type": ["integer", "string"], "pattern": r"^[-+]?\d+(\.0*)?$"}
        return super().int_schema(schema) | quoted

    def bool_schema(self, schema: Any) -> JsonSchema:
        words = any_case_schema(["true", "false", "yes", "no", "on", "off"])["anyOf"][1]
        return {"type": ["boolean", "string"], "pattern": words["pattern"]}

    def str_schema(self, schema: Any) -> JsonSchema:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def function_before_schema(self, schema: Any) -> JsonSchema:
        function = schema["function"]["function"]
        if isinstance(function, ByType):
            return self._by_type(function)
        result = self.generate_inner(schema["schema"])
        return function.forms(result) if isinstance(function, Reading) else _loosened(result)

    def function_wrap_schema(self, schema: Any) -> JsonSchema:
        return _loosened(self.generate_inner(schema["schema"]))

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchema:
        return {}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def emit_warning(self, kind: Any, detail: str) -> None:
        """A default that JSON cannot hold is just left out."""

    def _by_type(self, union: ByType) -> JsonSchema:
        cases = []
        for name, kind in union.kinds.items():
            keys = dict(self.resolve_ref_schema(self.generate_inner(TypeAdapter(kind).core_schema)))
            written = {k: one for k, one in keys["properties"].items() if k not in union.implied}
            keys["properties"] = {"type": {}, **written}
            keys["required"] = [key for key in keys.get("required", ()) if key in written]
            chosen = {"properties": {"type": any_case_schema([name])}, "required": ["type"]}
            cases.append({"if": chosen, "then": keys})
            if name == union.default:
                cases.append({"if": {"required": ["type"]}, "else": keys})
        return {
            "type": "object",
            "properties": {"type": any_case_schema(union.kinds)},
            "required": [] if union.default else ["type"],
            "allOf": cases,
        }


def _loosened(result: JsonSchema) -> JsonSchema:
    """For a validator that does not say what it accepts: a false alarm is worse than none."""
    if result.get("type") == "array" and result.get("items"):
        return or_one_item(result)
    shape = "object" if "$ref" in result else result.get("type")
    return {"anyOf": [result, {"not": {"type": shape}}]} if shape else result
