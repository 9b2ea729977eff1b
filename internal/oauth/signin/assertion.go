package signin

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// Assertion holds what some providers need in the JWT of private_key_jwt (RFC 7523).
type Assertion struct {
	Audience string `json:"audience,omitempty"` // the issuer if empty
	KeyID    string `json:"keyId,omitempty"`
	// Thumbprint is the SHA-1 or SHA-256 hash of the key's certificate, in hex or base64.
	Thumbprint string `json:"thumbprint,omitempty"`
}

// sign returns the JWT with which a client proves to the issuer that it has the key.
func (a Assertion) sign(clientID, issuer, privateKey string) (string, error) {
	key, method, err := signingKey(privateKey)
	if err != nil {
		return "", err
	}
	hash, err := a.hash()
	if err != nil {
		return "", err
	}
	hashHeader := "x5t"
	if len(hash) == sha256.Size {
		hashHeader = "x5t#S256"
		// Entra documents x5t#S256 with PS256, and x5t with RS256.
		if method == jwt.SigningMethodRS256 {
			method = jwt.SigningMethodPS256
		}
	}
	now := time.Now()
	token := jwt.NewWithClaims(method, jwt.MapClaims{"iss": clientID, "sub": clientID, "aud": cmp.Or(a.Audience, issuer),
		"jti": rand.Text(), "iat": now.Unix(), "nbf": now.Add(-time.Minute).Unix(), "exp": now.Add(2 * time.Minute).Unix()})
	if a.KeyID != "" {
		token.Header["kid"] = a.KeyID
	}
	if hash != nil {
		token.Header[hashHeader] = base64.RawURLEncoding.EncodeToString(hash)
	}
	return token.SignedString(key)
}

const sha1Size = 20

// hash returns the thumbprint's bytes, or nil if there is none.
func (a Assertion) hash() ([]byte, error) {
	if a.Thumbprint == "" {
		return nil, nil
	}
	hash, err := hex.DecodeString(strings.NewReplacer(":", "", " ", "").Replace(a.Thumbprint))
	if err != nil {
		hash, err = base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(a.Thumbprint))
	}
	if err != nil || len(hash) != sha1Size && len(hash) != sha256.Size {
		return nil, errors.New("the certificate thumbprint must be a SHA-1 or SHA-256 hash, in hex or base64")
	}
	return hash, nil
}

func signingKey(text string) (key any, method jwt.SigningMethod, err error) {
	if key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(text)); err == nil {
		return key, jwt.SigningMethodRS256, nil
	}
	if key, err := jwt.ParseEdPrivateKeyFromPEM([]byte(text)); err == nil {
		return key, jwt.SigningMethodEdDSA, nil
	}
	if key, err := jwt.ParseECPrivateKeyFromPEM([]byte(text)); err == nil {
		methods := map[int]jwt.SigningMethod{256: jwt.SigningMethodES256, 384: jwt.SigningMethodES384, 521: jwt.SigningMethodES512}
		if method := methods[key.Params().BitSize]; method != nil {
			return key, method, nil
		}
	}
	return nil, nil, errors.New("the private key must be an RSA, EC or Ed25519 key in PEM, without a passphrase")
}
