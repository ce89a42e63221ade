/* Passes a document on to the parser with its largest lists emptied, which it takes long over. */
#include "formats/json/json.h"

struct skimmer {
	FILE *file;
	size_t depth;
	size_t mute_depth; /* inside the list that is being dropped; else 0 */
	char key[16];	   /* the start of the latest string */
	size_t key_length;
	bool is_in_string, is_escaped, has_ended;
};

static void take_in_string(struct skimmer *skimmer, char c)
{
	if (c == '"' && !skimmer->is_escaped) {
		skimmer->is_in_string = false;
		skimmer->key[skimmer->key_length] = '\0';
	} else if (skimmer->key_length + 1 < sizeof(skimmer->key)) {
		skimmer->key[skimmer->key_length++] = c;
	}
	skimmer->is_escaped = c == '\\' && !skimmer->is_escaped;
}

static void take(struct skimmer *skimmer, char c)
{
	if (skimmer->is_in_string) {
		take_in_string(skimmer, c);
	} else if (c == '"') {
		skimmer->is_in_string = true;
		skimmer->key_length = 0;
	} else if (c == '[' || c == '{') {
		skimmer->depth++;
		if (c == '[' && !skimmer->mute_depth &&
		    (kp_equal(skimmer->key, "threads") || kp_equal(skimmer->key, "stacks")))
			skimmer->mute_depth = skimmer->depth;
	} else if (c == ']' || c == '}') {
		if (skimmer->mute_depth == skimmer->depth)
			skimmer->mute_depth = 0;
		skimmer->has_ended = skimmer->depth-- <= 1;
	} else if (c == ',') {
		*skimmer->key = '\0';
	}
}

/* Reads nothing past the document's end. Line ends stay, so that errors name the right line. */
static size_t fill(void *buffer, size_t size, void *context)
{
	struct skimmer skimmer = *(struct skimmer *)context;
	size_t length = 0;

	for (int c;
	     length < size && !skimmer.has_ended && (c = getc_unlocked(skimmer.file)) != EOF;) {
		const bool was_mute = skimmer.mute_depth;

		take(&skimmer, (char)c);
		if (!was_mute || !skimmer.mute_depth || c == '\n')
			((char *)buffer)[length++] = (char)c;
	}
	*(struct skimmer *)context = skimmer;
	return length;
}

json_t *kp_json_skim(FILE *file, json_error_t *error)
{
	return json_load_callback(fill, &(struct skimmer){ .file = file }, JSON_DISABLE_EOF_CHECK,
				  error);
}
